// What gains and dead pads do to clusters that were found elsewhere. Only tracking sees it: archives keep the clusters
// as they came.
#pragma once

#include <optional>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"

namespace driftline {

/// A copy whose charges are divided by the gain of each cluster's nearest pad; nothing if the frame has no gains.
std::optional<OrderedClusters> withGains(Queue& queue, const Frame& frame, const OrderedClusters& ordered);

/// Hides the hits that lie on dead pads alone, and marks those that touch one as disturbed.
void markHitsAtDeadPads(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                        const GriddedHits& hits);

}  // namespace driftline
