#pragma once

#include "event/hit_grid.hpp"

namespace driftline {

/// An ellipse in a row: chi2 = weightU * du^2 + weightTime * (dTime - ticksPerU * du)^2.
template <class F>
struct Road {
  F u;
  IndexOf<F> time;
  F ticksPerU;
  F weightU, weightTime;
};

template <class F>
struct NearestHit {
  IndexOf<F> hit;
  F chi2;  ///< to 16 bits; huge if the range is empty
};

/// Positive floats order as their bits do, so one integer minimum finds the chi2 and, in the low byte, its hit.
constexpr u32 noHitKey = 0x7F000000U;

/// Searches one road, with the lanes side by side over its hits. The range must not be empty.
template <class F>
DL_FN u32 nearestHitKey(const HitGrid& grid, HitRange<f32> range, const Road<f32>& road) {
  IndexOf<F> best = noHitKey;
  const u32 count = range.end - range.first;
  u32 turn = 0;
  do {
    DL_UNROLL
    for (u32 ahead = 0; ahead < hitsPerTurn<F>; ahead += Lanes<F>::count) {
      const u32 first = range.first + turn + ahead;
      const IndexOf<F> place = Lanes<F>::numbers() + (turn + ahead);
      const F du = Lanes<F>::load(grid.u, first) - road.u;
      const F dTime = toFloat(asSigned(Lanes<F>::load(grid.time, first) - road.time)) - du * road.ticksPerU;
      const IndexOf<F> key = (bitsOf(square(du) * road.weightU + square(dTime) * road.weightTime) & ~0xFFU) | place;
      best = select(asSigned(place) < asSigned(count), min(best, key), best);
    }
    turn += hitsPerTurn<F>;
  } while (turn < count);
  return smallestLane(best);
}

template <class F>
DL_FN NearestHit<F> nearestHit(const HitGrid& grid, const HitRange<F>& range, const Road<F>& road) {
  IndexOf<F> key = noHitKey;
  forEachLane(range.first != range.end, [&](u32 lane) DL_LAMBDA {
    setLane(key, lane, nearestHitKey<F>(grid, laneOf(range, lane), laneOf(road, lane)));
  });
  return {range.first + (key & 0xFFU), floatFromBits(key & ~0xFFU)};
}

}  // namespace driftline
