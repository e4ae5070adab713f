#pragma once

#include "physics/error_tuning.hpp"

namespace driftline {

struct FitSettings {
  f32 nominalMomentum = 0.7F;
  f32 mass = 0.13957F;
  ErrorTuning errors;
  f32 fullWeightChi2 = 6.F;
  f32 outlierChi2 = 25.F;
  u32 minHits = 6;
  bool swapHits = true;
  bool halfPrecision = true;
};

}  // namespace driftline
