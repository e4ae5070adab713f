// Hits by row and time, for quick searches.
//
// Within a row there are no cells along the pads: the few hits of a short stretch of time lie side by side in memory,
// and testing them all in one SIMD register costs less than a second look-up.
#pragma once

#include "detector/geometry.hpp"
#include "portable/atomics.hpp"
#include "portable/partition_point.hpp"

namespace driftline {

template <class F>
struct HitRange {
  IndexOf<F> first, end;
};

/// No search tests more hits than this, which bounds the work in a spark.
constexpr u32 mostHitsInRange = 256;

/// A search tests so many hits a turn. A single lane takes several, so that a GPU waits for their loads at once.
template <class F>
constexpr u32 hitsPerTurn = Lanes<F>::count > 1 ? Lanes<F>::count : 4;

constexpr u32 hitsInSieve = 32;

/// One bit for each of a range's first `hitsInSieve` hits, of which there must be one. `test(first)` judges the hits
/// from `first` on, one a lane, and is also asked about a few beyond the range.
template <class F, class Test>
DL_FN u32 sift(HitRange<f32> range, Test test) {
  const u32 count = min(range.end - range.first, hitsInSieve);
  u32 bits = 0;
  u32 turn = 0;
  do {
    DL_UNROLL
    for (u32 ahead = 0; ahead < hitsPerTurn<F>; ahead += Lanes<F>::count) {
      bits |= laneBits(test(range.first + turn + ahead)) << (turn + ahead);
    }
    turn += hitsPerTurn<F>;
  } while (turn < count);
  return bits & ~0U >> (hitsInSieve - count);
}

struct HitGrid {
  Span<const f32> u;          ///< padded by allocatePadded
  Span<const u32> time;       ///< likewise
  Span<const u32> cellStart;  ///< row by row, and one more
  u32 cellsPerRow;
  u32 firstTime;
  u32 cellShift;  ///< a cell is 2^cellShift ticks long

  template <class Index>
  DL_FN Index cellAt(Index ticks) const {
    return min((max(ticks, Index(firstTime)) - firstTime) >> cellShift, Index(cellsPerRow - 1));
  }

  /// Prefetches for a walk from row to row: the hits from `earliest` on in `row`, and where those of the row after
  /// will be found, `ticksPerRow` later.
  template <class Index>
  DL_FN void prepare(Span<const u8> marks, Index row, Index earliest, Index rowAfter, Index ticksPerRow) const {
    const Index cellAfter = rowAfter * cellsPerRow + cellAt(earliest + ticksPerRow);
    prefetch(cellStart, cellAfter);
    prefetch(cellStart, cellAfter + 5U);
    const Index first = gather(cellStart, row * cellsPerRow + cellAt(earliest));
    prefetch(u, first);
    prefetch(time, first);
    prefetch(u, first + 7U);
    prefetch(time, first + 7U);
    prefetch(marks, first + 3U);
  }

  /// All of a row's hits from `earliest` to `latest`, and perhaps some more; none for lanes that are not `wanted`.
  /// Every lane's row must exist.
  template <class F>
  DL_FN HitRange<F> within(MaskOf<F> wanted, IndexOf<F> row, IndexOf<F> earliest, IndexOf<F> latest) const {
    if (!any(wanted)) return {0U, 0U};
    HitRange<F> range{gather(cellStart, row * cellsPerRow + cellAt(earliest)),
                      gather(cellStart, row * cellsPerRow + cellAt(latest) + 1U)};
    range.end = select(wanted, range.end, range.first);
    // Cells are too long where a sparse frame has a dense event.
    forEachLane(range.end - range.first > 48U, [&](u32 lane) DL_LAMBDA {
      setLane(range, lane, narrowed(laneOf(range, lane), laneOf(earliest, lane), laneOf(latest, lane)));
    });
    return range;
  }

 private:
  DL_FN HitRange<f32> narrowed(HitRange<f32> range, u32 earliest, u32 latest) const {
    const u32 first = partitionPoint(range.first, range.end, [&](u32 hit) DL_LAMBDA { return time[hit] < earliest; });
    const u32 end = partitionPoint(first, range.end, [&](u32 hit) DL_LAMBDA { return time[hit] <= latest; });
    return {first, min(end, first + mostHitsInRange)};
  }
};

/// A hit's marks are its cluster's flags, and these.
constexpr u32 markShared = 0x40;  ///< by two tracks
constexpr u32 markTaken = 0x80;   ///< by a track

/// The `u` of a hit that no search may find. It is also marked as taken.
constexpr f32 hiddenU = 1e9F;

struct HitMarks {
  Span<u32> words;

  DL_FN Span<const u8> bytes() const { return {reinterpret_cast<const u8*>(words.data()), 4 * words.size()}; }
  /// For a kernel that calls no `take`.
  DL_FN Span<u8> writableBytes() const { return {reinterpret_cast<u8*>(words.data()), 4 * words.size()}; }

  /// No kernel that calls this may read the marks.
  DL_FN void take(u32 hit) const {
    const u32 shift = 8 * (hit % 4);
    if ((orGlobal(&words[hit / 4], markTaken << shift) >> shift & markTaken) != 0)
      orGlobal(&words[hit / 4], markShared << shift);
  }
};

}  // namespace driftline
