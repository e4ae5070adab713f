// Chains of links become seeds.
#pragma once

#include "physics/material.hpp"
#include "stages/track/link_kernels.hpp"
#include "stages/track/track_settings.hpp"

namespace driftline {

/// Where following starts, or turns round. z is the drift since `time`, whichever way the electrons go.
struct Seed {
  TrackState<f32> state;
  u32 row;
  u32 time;
};

/// Fits a helix to a chain's first hits, outwards.
struct FitSeeds {
  static constexpr u32 mostHits = 9;

  Conditions conditions;
  FreeHits hits;
  HitLinks links;
  Span<const u32> starts;
  ErrorTuning tuning;
  Span<Seed> seeds;

  template <class F>
  DL_FN void run(u32 item) const {
    using U = IndexOf<F>;
    const Geometry& geometry = conditions.geometry;
    const U start = gather(starts, min(Lanes<F>::numbers() + item, U(starts.size() - 1)));
    const U time = gather(hits.grid.time, start);
    const auto heightOf = [&](U hit) DL_LAMBDA { return driftOf(geometry, gather(hits.grid.time, hit), time); };
    const auto pointOf = [&](U hit) DL_LAMBDA {
      return pointOnRow(geometry, gather(geometry.places, hits.rowOf(hit)), gather(hits.grid.u, hit));
    };

    U hit = links.below(start);
    const RowPoint<F> from = pointOf(hit);
    const RowPoint<F> to = pointOf(links.above(start));
    const F perLength = 1.F / sqrt(square(to.x - from.x) + square(to.y - from.y) + 1e-6F);
    TrackState<F> state{};
    state.x = from.x;
    state.y = from.y;
    state.z = heightOf(hit);
    state.directionX = (to.x - from.x) * perLength;
    state.directionY = (to.y - from.y) * perLength;
    state.tanLambda = (heightOf(links.above(start)) - state.z) * perLength;
    resetErrors<F>(state, 1.F, 0.3F, 5.F);

    U next = start;
    MaskOf<F> live = true;
    for (u32 count = 1; any(live); ++count) {
      state = selectRecord(live, withHit<F>(state, hit, heightOf(hit)), state);
      live = live && next != noIndex && MaskOf<F>(count < mostHits);
      // The chain's last hit brings its own partner, which has not chosen it in return.
      const MaskOf<F> mutual = MaskOf<F>(count == 1) || links.chainedAbove(hit) == next;
      hit = select(live, next, hit);
      next = select(mutual, links.above(hit), U(noIndex));
    }
    const U row = hits.rowOf(hit);
    forEachLane(Lanes<F>::numbers() + item < starts.size(), [&](u32 lane) DL_LAMBDA {
      seeds[item + lane] = {laneOf(state, lane), laneOf(row, lane), laneOf(time, lane)};
    });
  }

 private:
  template <class F>
  DL_FN TrackState<F> withHit(TrackState<F> state, IndexOf<F> hit, F height) const {
    const Geometry& geometry = conditions.geometry;
    const RowPlace<F> row = gather(geometry.places, hits.rowOf(hit));
    const RowPoint<F> point = pointOnRow(geometry, row, gather(hits.grid.u, hit));
    advance<F>(state, offsetOf(state, point.x, point.y).ahead, bendPerTesla * conditions.field.bz);
    const Passage<F> passage = passageOf(state, point.normalX, point.normalY);
    const auto errors =
        centreVariances<F>(conditions.medium, row, passage, typicalDriftShare * geometry.driftLength, 2.F);
    update(state, {offsetOf(state, point.x, point.y).left, height - state.z},
           residualWeights(state, widened(seenFromTrack(errors, passage), tuning)));
    return state;
  }
};

}  // namespace driftline
