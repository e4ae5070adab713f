#include "stream/timestamps.hpp"

#include <algorithm>
#include <filesystem>

#include "io/datasets/hdf5_reader.hpp"
#include "io/event_datasets.hpp"
#include "io/frame_file.hpp"

namespace driftline {

std::optional<TimestampRange> timestampsOf(const Frame& frame) {
  if (frame.events && !frame.events->timestamp.empty()) {
    const auto [earliest, latest] = std::ranges::minmax(frame.events->timestamp);
    return TimestampRange{earliest, latest};
  }
  if (frame.timestamp) return TimestampRange{*frame.timestamp, *frame.timestamp};
  return std::nullopt;
}

std::optional<TimestampRange> timestampsInFrameFile(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored) || !isHdf5(path)) return std::nullopt;
  const Hdf5Reader file(path);
  if (!file.hasAttribute("format") || file.textAttribute("format") != frameFormat) return std::nullopt;
  Frame frame{.events = readEvents(file)};
  if (file.hasAttribute("timestamp")) frame.timestamp = file.wholeAttribute("timestamp");
  return timestampsOf(frame);
}

}  // namespace driftline
