#pragma once

#include "compute/queue.hpp"
#include "event/device_frame.hpp"
#include "event/frame.hpp"

namespace driftline {

/// Brings a frame's clusters to the device, in canonical order. All later stages see only that order, which is why no
/// result depends on the input's.
OrderedClusters orderClusters(Queue& queue, const Frame& frame);

/// The places in the input of these ordered clusters.
Buffer<u32> inputIndices(Queue& queue, const OrderedClusters& ordered, Span<const u32> hits);

}  // namespace driftline
