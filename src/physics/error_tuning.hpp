#pragma once

#include "portable/types.hpp"

namespace driftline {

/// Adjusts the errors of clusters for a detector that does better or worse than its file says: a variance becomes
/// scale^2 times itself, plus floor^2. Floors are in cm.
struct ErrorTuning {
  f32 scalePad = 1.F, scaleDrift = 1.F;
  f32 floorPad = 0.005F, floorDrift = 0.005F;
};

}  // namespace driftline
