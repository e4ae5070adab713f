#include "summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "command.hpp"
#include "support/text.hpp"

namespace driftline {

void printEvents(std::optional<i64> timestamp, const std::optional<Events>& events) {
  if (timestamp) printLine("timestamp", std::to_string(*timestamp));
  if (!events) return;
  if (events->size() == 0) return printLine("events", "0");
  printLine("events", fmt::format("{}, numbered {} to {}", withThousands(events->size()), events->number.front(),
                                  events->number.back()));
  if (events->timestamp.empty()) return;
  const auto [earliest, latest] = std::ranges::minmax(events->timestamp);
  printLine("timestamps", fmt::format("{} to {}", earliest, latest));
}

void printBackEnd(const DeviceInfo& device) {
  printLine("back end", fmt::format("{} ({})", device.backend, device.name));
}

void printArchiveSize(const std::string& path, u64 bytes, u64 rows, std::string_view noun, bool verified) {
  std::string line = fmt::format("{}: {}", path, counted(bytes, "byte"));
  if (rows > 0)
    line += fmt::format(", {:.2f} bits a {}", 8 * static_cast<double>(bytes) / static_cast<double>(rows), noun);
  printLine("archive", line + (verified ? ", verified" : ""));
}

}  // namespace driftline
