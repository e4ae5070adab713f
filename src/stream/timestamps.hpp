#pragma once

#include <optional>
#include <string>

#include "event/frame.hpp"

namespace driftline {

struct TimestampRange {
  i64 earliest = 0, latest = 0;
};

/// Those of the frame's events if they have any, or else the frame's own.
std::optional<TimestampRange> timestampsOf(const Frame& frame);

/// The same for a frame file, without reading its clusters or digits. Nothing for any other kind of file.
std::optional<TimestampRange> timestampsInFrameFile(const std::string& path);

}  // namespace driftline
