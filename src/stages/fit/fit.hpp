#pragma once

#include <vector>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "portable/charge_sample.hpp"
#include "stages/fit/fit_settings.hpp"
#include "support/counts.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(FitSettings& settings);

/// Fits each candidate at its timeZero, starting from its inner state. Outliers leave the lists, and candidates whose
/// fit fails are removed. Returns the charge per cm of each hit that remains.
Buffer<ChargeSample> fitCandidates(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                                   const FitSettings& settings, Candidates& candidates, Counts& counts);

FittedTracks reportTracks(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                          Candidates fitted, Span<const f32> dedx);

}  // namespace driftline
