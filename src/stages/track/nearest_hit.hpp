#pragma once

#include "event/hit_grid.hpp"

namespace driftline {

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
  // A single lane takes several hits a turn, so that a GPU waits for their loads at once.
  constexpr u32 hitsPerTurn = Lanes<F>::count > 1 ? Lanes<F>::count : 4;
  for (u32 turn = range.first; turn < range.end; turn += hitsPerTurn) {
    DL_UNROLL
    for (u32 ahead = 0; ahead < hitsPerTurn; ahead += Lanes<F>::count) {
      const u32 first = turn + ahead;
      const IndexOf<F> place = Lanes<F>::numbers() + (first - range.first);
      const F du = Lanes<F>::load(grid.u, first) - road.u;
      const F dTime = toFloat(asSigned(Lanes<F>::load(grid.time, first) - road.time)) - du * road.ticksPerU;
      const IndexOf<F> key = (bitsOf(square(du) * road.weightU + square(dTime) * road.weightTime) & ~0xFFU) | place;
      best = select(asSigned(place) < asSigned(range.end - range.first), min(best, key), best);
    }
  }
  const u32 key = smallestLane(best);
  return {range.first + (key & 0xFFU), floatFromBits(key & ~0xFFU)};
}

}  // namespace driftline
