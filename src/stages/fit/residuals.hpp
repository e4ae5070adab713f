#pragma once

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "event/residual.hpp"
#include "stages/fit/fit_settings.hpp"

namespace driftline {

/// One for each row that a fitted track crosses from its first cluster to its last, track by track and outwards.
Buffer<Residual> measureResiduals(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                                  const HitMarks& marks, const FitSettings& settings, const Candidates& fitted);

}  // namespace driftline
