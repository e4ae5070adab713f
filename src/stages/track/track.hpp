#pragma once

#include <vector>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "stages/track/track_settings.hpp"
#include "support/counts.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(TrackSettings& settings);

/// Finds segments: stretches of one leg of a track within one drift volume. Only their inner state is set, and their
/// timeZero is arbitrary.
Candidates findSegments(Queue& queue, const DeviceConditions& conditions, const GriddedHits& hits,
                        const TrackSettings& settings, f32 nominalMomentum, Counts& counts);

}  // namespace driftline
