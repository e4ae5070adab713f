// Orders seeds and segments by module and time. Those that are worked on together then read the same stretches of the
// rows, which would otherwise come from main memory once for every row that seeds.
#pragma once

#include "event/hit_lists.hpp"
#include "event/track_state.hpp"
#include "portable/block.hpp"
#include "stages/track/link_kernels.hpp"

namespace driftline {

struct Locality {
  /// Keys tell times apart in steps of 64 bins. Triggered events start at multiples of that, so the order within one
  /// does not depend on its place in a batch.
  static constexpr u32 droppedBits = 12;
  static constexpr u32 timeBits = 32 - droppedBits;

  Span<const u32> firstRow;  ///< of each module, and one more

  DL_FN u32 keyBits() const { return timeBits + bitWidth(firstRow.size() - 2); }
  DL_FN u32 keyOf(u32 row, u32 time) const {
    const u32 module =
        partitionPoint(0, firstRow.size() - 1, [&](u32 at) DL_LAMBDA { return firstRow[at + 1] <= row; });
    return module << timeBits | time >> droppedBits;
  }
};

struct KeyChainStarts {
  Locality locality;
  FreeHits hits;
  Span<const u32> starts;
  Span<u32> keys;

  DL_FN void operator()(u32 item) const {
    keys[item] = locality.keyOf(hits.rowOf(starts[item]), hits.grid.time[starts[item]]);
  }
};

/// By the hit in the middle.
struct KeySegments {
  Locality locality;
  Span<const Cluster> clusters;
  HitListsView lists;
  Span<u32> keys, order;

  DL_FN void operator()(u32 segment) const {
    const Cluster middle = clusters[lists.of(segment)[lists.count(segment) / 2]];
    keys[segment] = locality.keyOf(middle.row, middle.time);
    order[segment] = segment;
  }
};

struct CountOrderedHits {
  HitListsView lists;
  Span<const u32> order;
  Span<u32> counts;

  DL_FN void operator()(u32 place) const { counts[place] = lists.count(order[place]); }
};

struct ReorderSegments {
  HitListsView lists;
  Span<const TrackEstimate> estimates;
  Span<const u32> order, offset;
  Span<u32> orderedHits;
  Span<TrackEstimate> orderedEstimates;

  struct Shared {};

  DL_FN void run(Block block, Shared& /*shared*/, u32 place) const {
    const Span<const u32> hits = lists.of(order[place]);
    const Span<u32> to = orderedHits.slice(offset[place], hits.size());
    block.each(hits.size(), [&](u32 at) DL_LAMBDA { to[at] = hits[at]; });
    block.once([&]() DL_LAMBDA { orderedEstimates[place] = estimates[order[place]]; });
  }
};

}  // namespace driftline
