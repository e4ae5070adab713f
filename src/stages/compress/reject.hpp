#pragma once

#include "stages/compress/compress.hpp"
#include "stages/compress/vicinity.hpp"

namespace driftline {

/// Sets each link to `rejectedLink` or `looseLink`. Floods are kept, since nothing is known of their tracks.
Rejected rejectClusters(Queue& queue, const RowSearch& search, const FittedTracks& tracks, double bz,
                        const CompressSettings& settings, const std::vector<Flood>& floods, Span<u32> links);

}  // namespace driftline
