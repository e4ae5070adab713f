#pragma once

#include <optional>
#include <vector>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "stages/merge/merge_settings.hpp"
#include "support/counts.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(MergeSettings& settings);

/// Joins fitted segments within a module, across modules and across the cathode. The result needs fitting again.
/// Segments that were found in space come with the `misalignment` that was allowed for there.
Candidates mergeSegments(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                         const Candidates& segments, const MergeSettings& settings, std::optional<f32> misalignment,
                         Counts& counts);

/// Numbers the legs of each particle that curls back, and gives them one time.
void linkLegs(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
              const MergeSettings& settings, Candidates& fitted, Counts& counts);

}  // namespace driftline
