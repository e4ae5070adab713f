// A stable merge sort by one block.
#pragma once

#include "portable/block.hpp"
#include "portable/groups.hpp"
#include "portable/scalar.hpp"
#include "portable/thread_sort.hpp"

namespace driftline {

/// Items that one thread merges at a time.
constexpr u32 mergeGroupSize = 8;

/// `from` holds `count` items in sorted runs of `runLength`, a multiple of `groupSize`. Writes one group of what
/// merging them in pairs gives. A binary search finds where the group starts in both runs, so groups are independent.
template <class T, class Less>
DL_FN void mergeGroup(const T* from, T* to, u32 count, u32 runLength, u32 group, u32 groupSize, Less less) {
  const u32 first = group * groupSize;
  const u32 left = first / runLength / 2 * 2 * runLength;
  const u32 right = left + min(runLength, count - left);
  const u32 end = right + min(runLength, count - right);

  // Of the items merged before this group, between `low` and `high` come from the left run.
  const u32 before = first - left;
  u32 low = before - min(before, end - right);
  u32 high = min(before, right - left);
  while (low < high) {
    const u32 middle = low + (high - low) / 2;
    const auto ofLeft = from[left + middle];
    const auto ofRight = from[right + before - middle - 1];
    if (less(ofRight, ofLeft)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }

  u32 nextLeft = left + low;
  u32 nextRight = right + before - low;
  const u32 size = min(groupSize, end - first);
  for (u32 i = 0; i < size; ++i) {
    const auto ofLeft = from[min(nextLeft, right - 1)];
    const auto ofRight = from[min(nextRight, end - 1)];
    const bool takesRight = nextLeft == right || (nextRight < end && less(ofRight, ofLeft));
    to[first + i] = from[takesRight ? nextRight : nextLeft];
    nextRight += takesRight ? 1 : 0;
    nextLeft += takesRight ? 0 : 1;
  }
}

/// Sorts up to 2^31 `items`, in shared memory or in a buffer, with the help of as many `spare` ones. Returns whichever
/// of the two holds the result. All threads call it, between phases.
template <class T, class Less>
DL_FN T* sortByBlock(Block block, T* items, T* spare, u32 count, Less less) {
  const u32 groups = groupsOf(count, mergeGroupSize);
  block.each(groups, [&](u32 group) DL_LAMBDA {
    const u32 first = group * mergeGroupSize;
    insertionSort(items + first, min(mergeGroupSize, count - first), less);
  });
  for (u32 runLength = mergeGroupSize; runLength < count; runLength *= 2) {
    block.each(groups, [&](u32 group)
                           DL_LAMBDA { mergeGroup<T>(items, spare, count, runLength, group, mergeGroupSize, less); });
    T* const merged = spare;
    spare = items;
    items = merged;
  }
  return items;
}

}  // namespace driftline
