// CSV tables with a value for each pad; docs/digits.md gives their columns.
#pragma once

#include "io/calibration/calibration.hpp"

namespace driftline {

/// Fills `pads` and `deadPads` from the tables in `calibration.paths`.
void readPadTables(const Detector& detector, Calibration& calibration, std::vector<std::string>& warnings);

}  // namespace driftline
