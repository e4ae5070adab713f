// CSV tables with a value for each pad; docs/digits.md gives their columns.
#pragma once

#include <string>
#include <vector>

#include "event/frame.hpp"

namespace driftline {

/// Empty where there is none.
struct PadTablePaths {
  std::string channelMap, pedestals, gains, timeOffsets, deadPads;
};

/// Fills the frame's `calibration` and `deadPads`. Throws UsageError for a calibration without digits.
void addPadTables(const PadTablePaths& paths, Frame& frame, std::vector<std::string>& warnings);

}  // namespace driftline
