#pragma once

#include <string>

#include "detector/detector.hpp"

namespace driftline {

/// A detector file for the detector as it now is: `toml` itself, unless a calibration has moved anything.
std::string calibratedToml(const Detector& detector);

}  // namespace driftline
