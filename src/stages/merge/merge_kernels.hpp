// Each segment's outer end looks for an inner end that continues it; pairs that choose each other are joined.
#pragma once

#include "portable/atomics.hpp"
#include "portable/partition_point.hpp"
#include "stages/merge/join.hpp"

namespace driftline {

/// Square columns along the drift, for each of the two drift directions.
struct Columns {
  f32 reach;
  f32 perCm;
  u32 perSide;

  DL_FN u32 count() const { return 2 * perSide * perSide; }
  DL_FN u32 along(f32 position) const {
    return asUnsigned(toInt(clamp((position + reach) * perCm, 0.F, toFloat(asSigned(perSide - 1)))));
  }
  DL_FN u32 at(f32 driftSign, u32 x, u32 y) const { return ((driftSign < 0 ? perSide : 0) + y) * perSide + x; }
};

struct KeyInnerEnds {
  Geometry geometry;
  Span<const Cluster> clusters;
  HitListsView lists;
  Span<const TrackEstimate> estimates;
  Columns columns;
  Span<TrackEnds> ends;
  Span<u64> keys;
  Span<u32> segments;

  DL_FN void operator()(u32 segment) const {
    const TrackEnds own = endsOf(geometry, clusters, lists, segment);
    const TrackState<f32>& inner = estimates[segment].inner;
    ends[segment] = own;
    keys[segment] =
        u64{columns.at(own.inner.driftSign, columns.along(inner.x), columns.along(inner.y))} << 32U | own.inner.time;
    segments[segment] = segment;
  }
};

/// Enough of an inner end to rule out nearly all partners.
struct alignas(16) EndSketch {
  f32 x, y, directionX, directionY;
  f32 tanLambda, tanLambdaError;
  u32 time;
  u32 segment;
};

struct SketchInnerEnds {
  Span<const TrackEstimate> estimates;
  Span<const u64> keys;
  Span<const u32> segments;
  Span<EndSketch> sketches;

  DL_FN void operator()(u32 place) const {
    const TrackState<f32>& inner = estimates[segments[place]].inner;
    sketches[place] = {inner.x,
                       inner.y,
                       inner.directionX,
                       inner.directionY,
                       inner.tanLambda,
                       sqrt(inner.tt),
                       static_cast<u32>(keys[place]),
                       segments[place]};
  }
};

struct FindColumnStarts {
  Span<const u64> keys;
  Span<u32> columnStart;

  DL_FN void operator()(u32 column) const {
    columnStart[column] = partitionPoint(0, keys.size(), [&](u32 at) DL_LAMBDA { return keys[at] >> 32U < column; });
  }
};

/// A chi2's bits above a segment, so that the smallest offer is the best. All ones while there is none.
DL_FN u64 offerOf(f32 chi2, u32 segment) { return u64{bitsOf(max(chi2, 0.F))} << 32U | segment; }

struct OfferJoins {
  /// Bounds the work in a spark.
  static constexpr u32 mostPerColumn = 512;

  Joiner joiner;
  Span<const TrackEstimate> estimates;
  Span<const TrackEnds> ends;
  Columns columns;
  Span<const u32> columnStart;
  Span<const EndSketch> sketches;
  f32 maxChi2;
  Span<u64> bestOutwards, bestInwards;

  DL_FN void operator()(u32 segment) const {
    const Geometry& geometry = joiner.conditions.geometry;
    const TrackEnd& end = ends[segment].outer;
    const TrackState<f32>& state = estimates[segment].outer;
    const f32 ahead = 0.25F * joiner.maxGap;
    const f32 range = 0.6F * joiner.maxGap;
    const f32 x = state.x + ahead * state.directionX;
    const f32 y = state.y + ahead * state.directionY;
    const i32 window = ticksOf(geometry, (abs(state.tanLambda) + 3.F * sqrt(state.tt)) * joiner.maxGap + 3.F);
    // With a trigger, the time of the same z as seen from the other side of the cathode.
    const f32 shortOfCathode = geometry.driftLength - driftOf(geometry, end.time, estimates[segment].timeZero);
    const u32 mirrored =
        joiner.conditions.continuous != 0 ? end.time : shiftedTime(end.time, ticksOf(geometry, 2.F * shortOfCathode));

    u64 best = ~u64{0};
    for (u32 across = 0; across < 2; ++across) {
      const u32 time = across != 0 ? mirrored : end.time;
      for (u32 inY = columns.along(y - range); inY <= columns.along(y + range); ++inY) {
        for (u32 inX = columns.along(x - range); inX <= columns.along(x + range); ++inX) {
          const u32 column = columns.at(across != 0 ? -end.driftSign : end.driftSign, inX, inY);
          best = min(best, offerInColumn(segment, column, shiftedTime(time, -window), shiftedTime(time, window)));
        }
      }
    }
    bestOutwards[segment] = best;
  }

  DL_FN u64 offerInColumn(u32 segment, u32 column, u32 earliest, u32 latest) const {
    const TrackState<f32> state = estimates[segment].outer;
    const f32 tanLambdaError = sqrt(state.tt) + 0.003F;
    const u32 first = partitionPoint(columnStart[column], columnStart[column + 1],
                                     [&](u32 at) DL_LAMBDA { return sketches[at].time < earliest; });
    const u32 end = min(columnStart[column + 1], first + mostPerColumn);
    u64 best = ~u64{0};
    for (u32 at = first; at < end && sketches[at].time <= latest; ++at) {
      const EndSketch other = sketches[at];
      if (abs(other.tanLambda - state.tanLambda) > 7.F * (tanLambdaError + other.tanLambdaError)) continue;
      // On one circle, the chord between two points bisects the directions there.
      const f32 dx = other.x - state.x;
      const f32 dy = other.y - state.y;
      const f32 aside = dy * (state.directionX + other.directionX) - dx * (state.directionY + other.directionY);
      if (abs(aside) > 4.F + 0.3F * (abs(dx) + abs(dy))) continue;
      const f32 chi2 =
          joiner.join(estimates[segment], ends[segment], estimates[other.segment], ends[other.segment]).chi2;
      if (!(chi2 < maxChi2)) continue;
      best = min(best, offerOf(chi2, other.segment));
      minGlobal(&bestInwards[other.segment], offerOf(chi2, segment));
    }
    return best;
  }
};

struct AcceptJoins {
  Span<const u64> bestOutwards, bestInwards;
  Span<u32> next;
  Span<u8> isFirst;

  DL_FN void operator()(u32 segment) const {
    const auto outwards = static_cast<u32>(bestOutwards[segment]);
    const auto inwards = static_cast<u32>(bestInwards[segment]);
    next[segment] = outwards != noIndex && static_cast<u32>(bestInwards[outwards]) == segment ? outwards : noIndex;
    isFirst[segment] = inwards != noIndex && static_cast<u32>(bestOutwards[inwards]) == segment ? 0 : 1;
  }
};

/// The segments of each track. Depth rises strictly along them, so no chain is a ring and no cluster comes twice.
struct Chains {
  Geometry geometry;
  Span<const Cluster> clusters;
  HitListsView lists;
  Span<const u32> firsts;
  Span<const u32> next;

  /// Calls `visit(segment, hits)`, leaving out hits on rows that the previous segment has passed.
  template <class Visit>
  DL_FN void forEachSegment(u32 track, Visit visit) const {
    const auto depthOf = [&](u32 hit) DL_LAMBDA { return geometry.places[clusters[hit].row].depth; };
    u32 skipped = 0;
    for (u32 segment = firsts[track];; segment = next[segment]) {
      visit(segment, lists.of(segment).slice(skipped, lists.count(segment) - skipped));
      if (next[segment] == noIndex) return;
      const f32 reached = depthOf(lists.last(segment));
      const Span<const u32> hits = lists.of(next[segment]);
      skipped = partitionPoint(0, hits.size(), [&](u32 at) DL_LAMBDA { return depthOf(hits[at]) <= reached; });
    }
  }
};

struct CountChainHits {
  Chains chains;
  Span<u32> counts;  ///< for each track, and a last 0

  DL_FN void operator()(u32 track) const {
    u32 count = 0;
    if (track < chains.firsts.size()) {
      chains.forEachSegment(track, [&](u32 /*segment*/, Span<const u32> hits) DL_LAMBDA { count += hits.size(); });
    }
    counts[track] = count;
  }
};

struct JoinChains {
  Chains chains;
  Joiner joiner;
  Span<const TrackEstimate> estimates;
  Span<const TrackEnds> ends;
  Span<const u32> offset;
  Span<u32> joinedHits;
  Span<TrackEstimate> joinedEstimates;

  DL_FN void operator()(u32 track) const {
    const u32 first = chains.firsts[track];
    TrackEstimate whole = estimates[first];
    u32 to = offset[track];
    u32 previous = first;
    u32 timeZero = whole.timeZero;
    chains.forEachSegment(track, [&](u32 segment, Span<const u32> hits) DL_LAMBDA {
      for (u32 at = 0; at < hits.size(); ++at) joinedHits[to++] = hits[at];
      if (ends[segment].inner.driftSign != ends[previous].outer.driftSign) {
        timeZero = joiner.join(estimates[previous], ends[previous], estimates[segment], ends[segment]).timeZero;
        whole.crossesCathode = 1;
      }
      previous = segment;
    });
    TrackEstimate last = estimates[previous];
    retime(chains.geometry, whole, ends[first], timeZero);
    retime(chains.geometry, last, ends[previous], timeZero);
    whole.outer = last.outer;
    if (whole.crossesCathode != 0) whole.timeError = min(whole.timeError, 0.5F * joiner.conditions.medium.binLength);
    joinedEstimates[track] = whole;
  }
};

}  // namespace driftline
