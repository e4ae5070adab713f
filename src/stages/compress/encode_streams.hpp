#pragma once

#include "stages/compress/compress.hpp"
#include "stages/compress/effort.hpp"
#include "stages/compress/stream_kernels.hpp"

namespace driftline {

/// Fills the tables, stream sizes and streams of `compressed`.
void encodeStreams(Queue& queue, const StreamSource& source, const Effort& effort,
                   const std::function<void()>& meanwhile, CompressedClusters& compressed);

}  // namespace driftline
