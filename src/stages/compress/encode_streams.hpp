#pragma once

#include "stages/compress/compress.hpp"
#include "stages/compress/stream_kernels.hpp"

namespace driftline {

/// Fills the tables, stream sizes and streams of `compressed`.
void encodeStreams(Queue& queue, const StreamSource& source, CompressedClusters& compressed);

}  // namespace driftline
