#pragma once

#include "stages/compress/compress.hpp"
#include "stages/compress/stream_kernels.hpp"

namespace driftline {

/// Fills the tables, stream sizes and streams of `compressed`. The tables are learnt from evenly spread streams
/// with at least `sampleSize` clusters, and fewer than twice that.
void encodeStreams(Queue& queue, const StreamSource& source, u32 sampleSize, CompressedClusters& compressed);

}  // namespace driftline
