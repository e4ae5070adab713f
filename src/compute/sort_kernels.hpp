// The kernels behind merge_sort.hpp. For each T and Less, a kernel list names both:
//
//     using SortHitSegments = SortSegments<Hit, ByTime>;  // BLOCK(SortHitSegments)
//     using MergeHitRuns = MergeRuns<Hit, ByTime>;        // ITEM(MergeHitRuns)
#pragma once

#include "portable/block_sort.hpp"
#include "portable/span.hpp"

namespace driftline {

/// How many of `items` count: all, or as many as `length[0]` says.
template <class T>
DL_FN u32 lengthToSort(Span<T> items, Span<const u32> length) {
  return length.empty() ? items.size() : min(length[0], items.size());
}

/// One block for each segment, in shared memory if it fits.
template <class T, class Less>
struct SortSegments {
  static_assert(sizeof(T) <= 64, "sort indices instead");
  static constexpr u32 tileSize = sizeof(T) <= 16 ? 1024 : 256;

  Span<const u32> offsets;  ///< if empty, the segments are tiles
  Span<const u32> length;   ///< for tiles
  Less less;
  Span<T> items;
  Span<T> spare;
  Span<T> sorted;  ///< `items` or `spare`

  struct Shared {
    T items[tileSize];
    T spare[tileSize];
  };

  DL_FN void run(Block block, Shared& shared, u32 segment) const {
    const u32 total = lengthToSort(items, length);
    const u32 first = offsets.empty() ? min(segment * tileSize, total) : offsets[segment];
    const u32 count = offsets.empty() ? min(tileSize, total - first) : offsets[segment + 1] - first;
    const bool fits = count <= tileSize;
    T* const work = fits ? &shared.items[0] : items.data() + first;
    T* const scratch = fits ? &shared.spare[0] : spare.data() + first;

    block.each(fits ? count : 0, [&](u32 i) DL_LAMBDA { work[i] = items[first + i]; });
    const T* const result = sortByBlock<T, Less>(block, work, scratch, count, less);
    block.each(count, [&](u32 i) DL_LAMBDA { sorted[first + i] = result[i]; });
  }
};

template <class T, class Less>
struct MergeRuns {
  static constexpr u32 groupSize = 32;

  Span<const T> from;
  Span<const u32> length;
  u32 runLength;
  Less less;
  Span<T> to;

  DL_FN void operator()(u32 group) const {
    const u32 count = lengthToSort(from, length);
    if (group * groupSize < count)
      mergeGroup<T, Less>(from.data(), to.data(), count, runLength, group, groupSize, less);
  }
};

}  // namespace driftline
