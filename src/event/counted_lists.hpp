#pragma once

#include "compute/algorithms.hpp"
#include "event/device_frame.hpp"

namespace driftline {

/// Lists with their offsets, and room for their hits. `Count` is a kernel that writes each list's length to its member
/// `counts`, which is set here. Waits.
template <class Count>
HitLists countedLists(Queue& queue, u32 lists, Count count) {
  HitLists counted{.offset = queue.allocate<u32>(lists + 1)};
  count.counts = counted.offset.span().slice(0, lists);
  queue.run(lists, count);
  exclusiveScan(queue, count.counts, counted.offset.span().slice(lists, 1));
  counted.hits = queue.allocate<u32>(queue.read(counted.offset, lists));
  return counted;
}

}  // namespace driftline
