#pragma once

#include <vector>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "stages/sweep/sweep_settings.hpp"
#include "support/counts.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(SweepSettings& settings);

/// The tracks' lists, with the free clusters that lie on their steep ends and round their turning points.
HitLists sweepSteepEnds(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                        const GriddedHits& hits, const Candidates& fitted, const SweepSettings& settings,
                        f32 nominalMomentum, Counts& counts);

}  // namespace driftline
