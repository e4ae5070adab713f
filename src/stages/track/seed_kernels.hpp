// The cellular automaton: each free hit picks the straightest pair of partners on the layers below and above, links
// survive if they are mutual, and chains of links become seeds.
#pragma once

#include "physics/cluster_errors.hpp"
#include "physics/material.hpp"
#include "stages/track/free_hit_kernels.hpp"
#include "stages/track/nearest_hit.hpp"
#include "stages/track/track_settings.hpp"

namespace driftline {

struct FreeHits {
  HitGrid grid;
  Span<const u16> layer;
  Span<const SeedLayer> layers;
};

struct HitLinks {
  u32 below, above;
};

struct LinkHits {
  Conditions conditions;
  FreeHits hits;
  f32 maxSlopeAlongRow, maxSlopeAlongDrift, maxChi2;
  ErrorTuning tuning;
  Span<HitLinks> links;

  template <class F>
  DL_FN void run(u32 hit) const {
    const SeedLayer layer = hits.layers[hits.layer[hit]];
    links[hit] = {noIndex, noIndex};
    if (layer.below == noIndex || layer.above == noIndex) return;
    const Geometry& geometry = conditions.geometry;
    const RowPlace<f32>& row = geometry.places[layer.row];
    const f32 toBelow = row.depth - geometry.places[hits.layers[layer.below].row].depth;
    const f32 toAbove = geometry.places[hits.layers[layer.above].row].depth - row.depth;
    const f32 onwards = toAbove / toBelow;
    const f32 u = hits.grid.u[hit];
    const u32 time = hits.grid.time[hit];

    // The error of the hit above about the line through the other two, and how it grows with that line's slopes.
    const auto errors = centreVariances(conditions.medium, row, Passage<f32>{1.F, 0.F, 0.F},
                                        typicalDriftShare * geometry.driftLength, 1.F);
    const Measured<f32> flat = widened<f32>({errors.along, errors.drift}, tuning);
    const f32 lever = 2.F * (1.F + onwards + square(onwards));
    const f32 ticksPerCm = 1.F / geometry.cmPerTick;
    const f32 varianceU = lever * flat.d + square(0.005F * toAbove * (toAbove + toBelow));
    const f32 varianceTime = lever * 1.5F * flat.z * square(ticksPerCm);
    const f32 perStep2 = lever * 2.F * errors.across / square(toBelow);
    const f32 slopeCost = 1.F / square(toBelow);

    const f32 reachU = maxSlopeAlongRow * toBelow;
    const i32 reachTime = ticksOf(geometry, maxSlopeAlongDrift * toBelow);
    const HitRange range = hits.grid.within(layer.below, shiftedTime(time, -reachTime), shiftedTime(time, reachTime));
    HitLinks best{noIndex, noIndex};
    f32 lowestCost = 1e30F;
    u32 tried = 0;
    for (u32 first = range.first; first < range.end && tried < mostPartners; first += Lanes<F>::count) {
      const MaskOf<F> near = Lanes<F>::numbers() < range.end - first &&
                             abs(Lanes<F>::load(hits.grid.u, first) - u) < reachU &&
                             abs(toFloat(asSigned(Lanes<F>::load(hits.grid.time, first) - time))) <= toFloat(reachTime);
      forEachLane(near, [&](u32 lane) DL_LAMBDA {
        if (++tried > mostPartners) return;
        const f32 stepU = u - hits.grid.u[first + lane];
        const f32 stepTime = toFloat(asSigned(time - hits.grid.time[first + lane]));
        const f32 spreadTime = varianceTime + perStep2 * square(stepTime);
        const Road road{.u = u + stepU * onwards,
                        .time = shiftedTime(time, toInt(clamp(stepTime * onwards, -1e9F, 1e9F))),
                        .ticksPerU = 0,
                        .weightU = 1.F / (varianceU + perStep2 * square(stepU)),
                        .weightTime = 1.F / spreadTime};
        const i32 window = toInt(min(sqrt(maxChi2 * spreadTime), 1e9F));
        const NearestHit above = nearestHit<F>(
            hits.grid, hits.grid.within(layer.above, shiftedTime(road.time, -window), shiftedTime(road.time, window)),
            road);
        // Steep lines have wide roads and many chance partners, so they must fit better.
        const f32 cost = above.chi2 + slopeCost * (2.F * square(stepU) + 0.5F * square(stepTime * geometry.cmPerTick));
        const bool better = above.chi2 < maxChi2 && cost < lowestCost;
        best = {select(better, first + lane, best.below), select(better, above.hit, best.above)};
        lowestCost = select(better, cost, lowestCost);
      });
    }
    links[hit] = best;
  }

  /// Bounds the work in a spark.
  static constexpr u32 mostPartners = 48;
};

/// The next hit of a chain, if the link is mutual.
DL_FN u32 chainedAbove(Span<const HitLinks> links, u32 hit) {
  const u32 above = links[hit].above;
  return above != noIndex && links[above].below == hit ? above : noIndex;
}

struct MarkChainStarts {
  Span<const HitLinks> links;
  u32 minLinks;
  Span<u8> starts;

  DL_FN void operator()(u32 hit) const {
    const u32 below = links[hit].below;
    u32 at = below != noIndex && links[below].above != hit ? hit : noIndex;
    for (u32 link = 0; link < minLinks && at != noIndex; ++link) at = chainedAbove(links, at);
    starts[hit] = at != noIndex ? 1 : 0;
  }
};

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
  Span<const HitLinks> links;
  Span<const u32> starts;
  ErrorTuning tuning;
  Span<Seed> seeds;

  DL_FN void operator()(u32 item) const {
    const Geometry& geometry = conditions.geometry;
    const u32 start = starts[item];
    const u32 time = hits.grid.time[start];
    const auto rowOf = [&](u32 hit) DL_LAMBDA { return hits.layers[hits.layer[hit]].row; };
    const auto pointOf = [&](u32 hit)
                             DL_LAMBDA { return pointOnRow(geometry, geometry.places[rowOf(hit)], hits.grid.u[hit]); };

    u32 hit = links[start].below;
    const RowPoint<f32> from = pointOf(hit);
    const RowPoint<f32> to = pointOf(links[start].above);
    const f32 perLength = 1.F / sqrt(square(to.x - from.x) + square(to.y - from.y) + 1e-6F);
    TrackState<f32> state{};
    state.x = from.x;
    state.y = from.y;
    state.z = driftOf(geometry, hits.grid.time[hit], time);
    state.directionX = (to.x - from.x) * perLength;
    state.directionY = (to.y - from.y) * perLength;
    state.tanLambda = (driftOf(geometry, hits.grid.time[links[start].above], time) - state.z) * perLength;
    resetErrors(state, 1.F, 0.3F, 5.F);

    const f32 bend = bendPerTesla * conditions.field.bz;
    u32 next = start;
    for (u32 count = 1;; ++count) {
      const RowPoint<f32> point = pointOf(hit);
      advance(state, offsetOf(state, point.x, point.y).ahead, bend);
      const Passage<f32> passage = passageOf(state, point.normalX, point.normalY);
      const auto errors = centreVariances(conditions.medium, geometry.places[rowOf(hit)], passage,
                                          typicalDriftShare * geometry.driftLength, 2.F);
      update(state, {offsetOf(state, point.x, point.y).left, driftOf(geometry, hits.grid.time[hit], time) - state.z},
             residualWeights(state, widened(seenFromTrack(errors, passage), tuning)));
      if (next == noIndex || count == mostHits) break;
      // The chain's last hit brings its own partner, which has not chosen it in return.
      const bool mutual = count == 1 || chainedAbove(links, hit) == next;
      hit = next;
      next = mutual ? links[hit].above : noIndex;
    }
    seeds[item] = {state, rowOf(hit), time};
  }
};

}  // namespace driftline
