// The chains of a frame, as a link for each cluster; see chain.hpp.
#pragma once

#include "compute/queue.hpp"
#include "stages/compress/track_link_kernels.hpp"

namespace driftline {

/// Clusters that no list links to another stay loose.
Buffer<u32> linkTracks(Queue& queue, Span<const Cluster> clusters, Span<const CodecRow> rows, ListView lists);

void linkLooseClusters(Queue& queue, Span<const Cluster> clusters, Span<const CodecRow> rows, Span<u32> links);

/// Chain after chain.
Buffer<u32> codingOrder(Queue& queue, Span<const u32> links);

}  // namespace driftline
