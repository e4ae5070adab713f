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

}  // namespace driftline
