// Hits by row and time, for quick searches.
//
// Within a row there are no cells along the pads: the few hits of a short stretch of time lie side by side in memory,
// and testing them all in one SIMD register costs less than a second look-up.
#pragma once

#include "detector/geometry.hpp"
#include "portable/partition_point.hpp"

namespace driftline {

struct HitRange {
  u32 first, end;
};

/// No search tests more hits than this, which bounds the work in a spark.
constexpr u32 mostHitsInRange = 256;

struct HitGrid {
  Span<const f32> u;          ///< padded by laneOverhang
  Span<const u32> time;       ///< likewise
  Span<const u32> cellStart;  ///< row by row, and one more
  u32 cellsPerRow;
  u32 firstTime;
  u32 cellShift;  ///< a cell is 2^cellShift ticks long

  DL_FN u32 cellAt(u32 ticks) const { return min((max(ticks, firstTime) - firstTime) >> cellShift, cellsPerRow - 1); }

  /// All of a row's hits from `earliest` to `latest`, and perhaps some more.
  DL_FN HitRange within(u32 row, u32 earliest, u32 latest) const {
    HitRange range{cellStart[row * cellsPerRow + cellAt(earliest)], cellStart[row * cellsPerRow + cellAt(latest) + 1]};
    if (range.end - range.first > 48) {  // cells are too long where a sparse frame has a dense event
      range.first = partitionPoint(range.first, range.end, [&](u32 hit) DL_LAMBDA { return time[hit] < earliest; });
      range.end = partitionPoint(range.first, range.end, [&](u32 hit) DL_LAMBDA { return time[hit] <= latest; });
      range.end = min(range.end, range.first + mostHitsInRange);
    }
    return range;
  }
};

/// An ellipse in a row: chi2 = weightU * du^2 + weightTime * (dTime - ticksPerU * du)^2.
struct Road {
  f32 u;
  u32 time;
  f32 ticksPerU;
  f32 weightU, weightTime;
};

struct NearestHit {
  u32 hit;
  f32 chi2;  ///< to 16 bits; huge if the range is empty
};

template <class F>
DL_FN NearestHit nearestHit(const HitGrid& grid, HitRange range, const Road& road) {
  // Positive floats order as their bits do, so one integer minimum finds the chi2 and, in the low byte, its hit.
  constexpr u32 nothing = 0x7F000000U;
  IndexOf<F> best = nothing;
  for (u32 first = range.first; first < range.end; first += Lanes<F>::count) {
    const IndexOf<F> place = Lanes<F>::numbers() + (first - range.first);
    const F du = Lanes<F>::load(grid.u, first) - road.u;
    const F dTime = toFloat(asSigned(Lanes<F>::load(grid.time, first) - road.time)) - du * road.ticksPerU;
    const IndexOf<F> key = (bitsOf(square(du) * road.weightU + square(dTime) * road.weightTime) & ~0xFFU) | place;
    best = select(asSigned(place) < asSigned(range.end - range.first), min(best, key), best);
  }
  const u32 key = smallestLane(best);
  return {range.first + (key & 0xFFU), floatFromBits(key & ~0xFFU)};
}

/// A hit's marks are its cluster's flags, and this once a track has it.
constexpr u32 markTaken = 0x80;

}  // namespace driftline
