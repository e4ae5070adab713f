#pragma once

#include "chain/reconstruction.hpp"

namespace driftline {

/// `reconstruct` with the whole frame in memory at once, whatever the settings' limit.
void reconstructWhole(Queue& queue, const Frame& frame, const Settings& settings, WantedOutputs wanted,
                      Reconstruction& result);

}  // namespace driftline
