#pragma once

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"

namespace driftline {

GriddedHits gridHits(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered);

}  // namespace driftline
