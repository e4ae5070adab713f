// Trails compete for their hits. Each hit goes to the highest score, so the order of work never matters.
#pragma once

#include "stages/track/follow_kernel.hpp"

namespace driftline {

/// Seeds are followed and judged this many at a time, which bounds the memory for their hits.
constexpr u32 seedBatchBits = 19;

struct Trails {
  Span<const Trail> trails;
  Span<const u32> slots;
  u32 slotsPerSeed;
  u32 minHits;

  /// From the outer end inwards.
  DL_FN Span<const u32> hitsOf(u32 item) const { return slots.slice(item * slotsPerSeed, trails[item].hitCount); }
  DL_FN bool competes(u32 item) const {
    return trails[item].hitCount >= minHits && trails[item].score >= 0.5F * toFloat(asSigned(minHits));
  }
  /// Unique within a batch, and never 0.
  DL_FN u32 rankOf(u32 item) const {
    return asUnsigned(toInt(clamp(8.F * trails[item].score, 1.F, 8191.F))) << seedBatchBits | item;
  }
};

struct ClaimHits {
  Trails trails;
  Span<u32> claims;

  DL_FN void operator()(u32 item) const {
    if (!trails.competes(item)) return;
    const Span<const u32> hits = trails.hitsOf(item);
    for (u32 at = 0; at < hits.size(); ++at) maxGlobal(&claims[hits[at]], trails.rankOf(item));
  }
};

constexpr u32 fateTooShort = 0;
constexpr u32 fateOutbid = 1;
constexpr u32 fateKept = 2;
constexpr u32 fateCount = 3;

struct JudgeTrails {
  Trails trails;
  Span<const u32> claims;
  Span<const u8> marks;
  f32 minOwnShare;
  Span<u8> wins;
  Span<u32> fates;

  DL_FN void operator()(u32 item) const {
    const u32 fate = fateOf(item);
    wins[item] = fate == fateKept ? 1 : 0;
    addGlobal(&fates[fate], 1U);
  }

  DL_FN u32 fateOf(u32 item) const {
    if (!trails.competes(item)) return fateTooShort;
    const Span<const u32> hits = trails.hitsOf(item);
    u32 own = 0;
    for (u32 at = 0; at < hits.size(); ++at) {
      own += claims[hits[at]] == trails.rankOf(item) && marks[hits[at]] < markTaken ? 1 : 0;
    }
    const bool enough = toFloat(asSigned(own)) >= minOwnShare * toFloat(asSigned(hits.size()));
    return enough && own + own / 4 >= trails.minHits ? fateKept : fateOutbid;
  }
};

struct CountWinnersHits {
  Trails trails;
  Span<const u32> winners;
  Span<u32> counts;  ///< for each winner, and a last 0

  DL_FN void operator()(u32 winner) const {
    counts[winner] = winner < winners.size() ? trails.trails[winners[winner]].hitCount : 0;
  }
};

/// Copies each winner's hits, inner end first, and turns its state into the global frame.
struct KeepWinners {
  Conditions conditions;
  Trails trails;
  Span<const Seed> seeds;
  Span<const u32> winners;
  Span<const u32> offset;
  Span<u32> hits;
  Span<TrackEstimate> estimates;

  DL_FN void operator()(u32 winner) const {
    const Span<const u32> found = trails.hitsOf(winners[winner]);
    for (u32 at = 0; at < found.size(); ++at) hits[offset[winner] + at] = found[found.size() - 1 - at];

    const Seed seed = seeds[winners[winner]];
    const RowPlace<f32>& row = conditions.geometry.places[seed.row];
    TrackEstimate estimate{};
    estimate.inner = seed.state;
    estimate.inner.z = row.anodeZ - row.driftSign * seed.state.z;
    estimate.inner.tanLambda *= -row.driftSign;
    estimate.outer = estimate.inner;
    estimate.timeZero = seed.time;
    estimate.collision = estimate.previousLeg = noIndex;
    estimates[winner] = estimate;
  }
};

/// Marks the winners' hits as taken, and withdraws all claims.
struct SettleClaims {
  Trails trails;
  Span<const u8> wins;
  Span<u32> claims;
  HitMarks marks;

  DL_FN void operator()(u32 item) const {
    if (!trails.competes(item)) return;
    const Span<const u32> hits = trails.hitsOf(item);
    for (u32 at = 0; at < hits.size(); ++at) {
      const u32 hit = hits[at];
      minGlobal(&claims[hit], 0U);
      if (wins[item] != 0) marks.take(hit);
    }
  }
};

struct AppendOffsets {
  Span<const u32> from;
  u32 shift;
  Span<u32> to;

  DL_FN void operator()(u32 index) const { to[index] = from[index] + shift; }
};

}  // namespace driftline
