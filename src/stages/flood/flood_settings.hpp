#pragma once

#include "portable/types.hpp"

namespace driftline {

struct FloodSettings {
  /// Five times what the busiest rows of ALICE reach in Pb-Pb of twice the real multiplicity.
  f32 clustersPerCell = 0.2F;
};

}  // namespace driftline
