#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "command.hpp"
#include "event/frame.hpp"
#include "support/text.hpp"

namespace driftline {

/// Lines of a summary, for whichever of the two a frame has.
inline void printEvents(std::optional<i64> timestamp, const std::optional<Events>& events) {
  if (timestamp) printLine("timestamp", std::to_string(*timestamp));
  if (!events) return;
  if (events->size() == 0) return printLine("events", "0");
  printLine("events", fmt::format("{}, numbered {} to {}", withThousands(events->size()), events->number.front(),
                                  events->number.back()));
  if (events->timestamp.empty()) return;
  const auto [earliest, latest] = std::ranges::minmax(events->timestamp);
  printLine("timestamps", fmt::format("{} to {}", earliest, latest));
}

}  // namespace driftline
