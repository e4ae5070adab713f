#pragma once

#include "compute/queue.hpp"
#include "portable/lanes.hpp"

namespace driftline {

/// A column that packs may read a little past its end, where they find zeros.
template <class T>
Buffer<T> allocatePadded(Queue& queue, u32 count) {
  Buffer<T> column = queue.allocate<T>(count + laneOverhang);
  queue.fill(column.span().slice(count, laneOverhang), 0);
  return column;
}

}  // namespace driftline
