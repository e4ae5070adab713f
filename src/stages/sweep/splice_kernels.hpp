// Puts what the sweeps found into the hit lists.
#pragma once

#include "portable/block.hpp"
#include "stages/sweep/sweep_path.hpp"

namespace driftline {

/// A free hit goes to the sweep that has it soonest.
DL_FN u32 sweepClaim(u32 sweep, u32 slot) { return slot / 2 << 26U | sweep; }

struct ClaimSweptHits {
  Span<const u8> marks;
  Span<const u32> slots;
  Span<const SweepResult> results;
  Span<u32> claims;

  struct Shared {};

  DL_FN void run(Block block, Shared& /*shared*/, u32 sweep) const {
    const Span<const u32> hits = slots.slice(sweep * slotsPerSweep, results[sweep].count);
    block.each(hits.size(), [&](u32 slot) DL_LAMBDA { prefetch(claims, hits[slot]); });
    block.each(hits.size(), [&](u32 slot) DL_LAMBDA {
      if (marks[hits[slot]] < markTaken) minGlobal(&claims[hits[slot]], sweepClaim(sweep, slot));
    });
  }
};

struct DropLostHits {
  Span<const u32> claims;
  Span<u32> slots;
  Span<SweepResult> results;

  DL_FN void operator()(u32 sweep) const {
    const Span<u32> own = slots.slice(sweep * slotsPerSweep, results[sweep].count);
    u32 kept = 0;
    for (u32 slot = 0; slot < own.size(); ++slot) {
      const u32 claim = claims[own[slot]];  // nobody claims a track's own hits
      own[kept] = own[slot];
      kept += claim == noIndex || claim == sweepClaim(sweep, slot) ? 1 : 0;
    }
    results[sweep].count = kept;
  }
};

/// A track's new list: its inner sweep backwards, the middle of the old list, and its outer sweep.
struct SweptList {
  Span<const u32> inner, middle, outer;

  DL_FN u32 size() const { return inner.size() + middle.size() + outer.size(); }
};

struct SweptLists {
  HitListsView lists;
  Span<const u32> slots;
  Span<const SweepResult> results;
  Span<const u32> sweepOfEnd;

  DL_FN SweptList of(u32 track) const {
    const auto resultOf = [&](u32 sweep) DL_LAMBDA { return sweep != noIndex ? results[sweep] : SweepResult{0, 0}; };
    const auto hitsOf = [&](u32 sweep) DL_LAMBDA {
      return slots.slice(sweep != noIndex ? sweep * slotsPerSweep : 0, resultOf(sweep).count);
    };
    const u32 inner = sweepOfEnd[2 * track];
    const u32 outer = sweepOfEnd[2 * track + 1];
    const u32 first = resultOf(inner).replaced;
    return {hitsOf(inner), lists.of(track).slice(first, lists.count(track) - first - resultOf(outer).replaced),
            hitsOf(outer)};
  }
};

struct CountSweptHits {
  SweptLists swept;
  Span<u32> counts;

  DL_FN void operator()(u32 track) const { counts[track] = swept.of(track).size(); }
};

struct ListSweptHits {
  SweptLists swept;
  Span<const u32> offset;
  Span<u32> hits;

  struct Shared {};

  DL_FN void run(Block block, Shared& /*shared*/, u32 track) const {
    const SweptList list = swept.of(track);
    const u32 middle = offset[track] + list.inner.size();
    block.each(list.inner.size(), [&](u32 at) DL_LAMBDA { hits[middle - 1 - at] = list.inner[at]; });
    block.each(list.middle.size(), [&](u32 at) DL_LAMBDA { hits[middle + at] = list.middle[at]; });
    block.each(list.outer.size(), [&](u32 at) DL_LAMBDA { hits[middle + list.middle.size() + at] = list.outer[at]; });
  }
};

}  // namespace driftline
