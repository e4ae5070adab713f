// The chain for a frame of many triggered events: batch by batch, with the results put together.
#pragma once

#include <functional>

#include "chain/reconstruction.hpp"

namespace driftline {

/// Throws Error if the frame has several events, and continuous readout or matching.
void requireTriggeredEvents(const Frame& frame, const Settings& settings);

/// `chain(batch, result)` reconstructs one batch as if it were a single frame. The tracks come out by event.
void reconstructEvents(const Frame& frame, const Settings& settings,
                       const std::function<void(const Frame&, Reconstruction&)>& chain, Reconstruction& result);

/// A batch is stored in canonical order, but restored event by event. This turns `hits` from places of the first kind
/// into the second. `stored` has the first kind for each ordered cluster, or is empty where that is its own place.
void renumberByEvent(const Frame& batch, const std::vector<Cluster>& ordered, const std::vector<u32>& stored,
                     std::vector<u32>& hits);

}  // namespace driftline
