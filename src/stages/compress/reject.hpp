#pragma once

#include "stages/compress/compress.hpp"
#include "stages/compress/vicinity.hpp"

namespace driftline {

/// Sets each link to `rejectedLink` or `looseLink`.
Rejected rejectClusters(Queue& queue, const RowSearch& search, const FittedTracks& tracks, double bz,
                        const CompressSettings& settings, Span<u32> links);

}  // namespace driftline
