#pragma once

#include <string>

#include "compute/queue.hpp"
#include "event/frame.hpp"

namespace driftline {

struct ChainComparison {
  std::string difference;  ///< the first that was found; empty if there is none
  std::size_t tracks = 0;  ///< on the reference
};

/// Reconstructs a frame on two queues with default settings and matching, compares every output bit for bit, and has
/// each restore the other's archive.
ChainComparison compareChains(Queue& queue, Queue& reference, const Frame& frame);

}  // namespace driftline
