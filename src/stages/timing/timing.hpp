#pragma once

#include <vector>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "stages/timing/timing_settings.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(TimingSettings& settings);

/// Sets each candidate's timeZero: the trigger's; or, with continuous readout, the one that brings it from z = 0 if it
/// comes from the beam, and else the middle of those that keep it inside the drift volume.
void guessTimes(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                const TimingSettings& settings, f32 nominalMomentum, Candidates& candidates);

/// With continuous readout, finds the collisions, in order of time, and gives their times to their tracks.
Buffer<Collision> findCollisions(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                                 const TimingSettings& settings, f32 nominalMomentum, Candidates& candidates);

}  // namespace driftline
