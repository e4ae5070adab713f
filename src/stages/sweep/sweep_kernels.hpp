#pragma once

#include "stages/sweep/sweeper.hpp"

namespace driftline {

struct MarkSteepEnds {
  SweepInput input;
  Span<u8> isSteep;

  DL_FN void operator()(u32 end) const {
    const bool outer = end % 2 != 0;
    const TrackState<f32>& state = outer ? input.estimates[end / 2].outer : input.estimates[end / 2].inner;
    const u32 hit = outer ? input.lists.last(end / 2) : input.lists.first(end / 2);
    const RowBearing<f32> bearing =
        bearingOf(input.conditions.geometry.places[input.clusters[hit].row], state.x, state.y);
    isSteep[end] = abs(passageOf(state, bearing.normalX, bearing.normalY).sine) > input.settings.minSine ? 1 : 0;
  }
};

/// A free hit goes to the sweep that has it soonest.
DL_FN u32 sweepClaim(u32 sweep, u32 slot) { return slot / 2 << 26U | sweep; }

struct SweepEnds {
  SweepInput input;
  Span<const u32> ends;
  Span<u32> slots;
  Span<SweepResult> results;
  Span<u32> sweepOfEnd;
  Span<u32> claims;

  template <class F>
  DL_FN void run(u32 sweep) const {
    const Span<u32> own = slots.slice(sweep * slotsPerSweep, slotsPerSweep);
    const SweepResult result = Sweeper(input, ends[sweep], own).run<F>();
    results[sweep] = result;
    sweepOfEnd[ends[sweep]] = sweep;
    for (u32 slot = 0; slot < result.count; ++slot) {
      if (input.marks[own[slot]] < markTaken) minGlobal(&claims[own[slot]], sweepClaim(sweep, slot));
    }
  }
};

struct SweptLists {
  HitListsView lists;
  Span<const u8> marks;
  Span<const u32> slots;
  Span<const SweepResult> results;
  Span<const u32> sweepOfEnd;
  Span<const u32> claims;

  /// Calls `visit(hit)` along the new list. The middle of the old one is passed whole to `visitRun`.
  template <class Visit, class VisitRun>
  DL_FN void forEachHit(u32 track, Visit visit, VisitRun visitRun) const {
    const u32 inner = sweepOfEnd[2 * track];
    const u32 outer = sweepOfEnd[2 * track + 1];
    const SweepResult start = inner != noIndex ? results[inner] : SweepResult{0, 0};
    const SweepResult end = outer != noIndex ? results[outer] : SweepResult{0, 0};
    const auto visitSlot = [&](u32 sweep, u32 slot) DL_LAMBDA {
      const u32 hit = slots[sweep * slotsPerSweep + slot];
      if (marks[hit] >= markTaken || claims[hit] == sweepClaim(sweep, slot)) visit(hit);
    };
    for (u32 slot = start.count; slot-- > 0;) visitSlot(inner, slot);
    visitRun(lists.of(track).slice(start.replaced, lists.count(track) - start.replaced - end.replaced));
    for (u32 slot = 0; slot < end.count; ++slot) visitSlot(outer, slot);
  }
};

struct CountSweptHits {
  SweptLists swept;
  Span<u32> counts;  ///< for each track, and a last 0

  DL_FN void operator()(u32 track) const {
    u32 count = 0;
    if (track + 1 < counts.size()) {
      swept.forEachHit(
          track, [&](u32 /*hit*/) DL_LAMBDA { ++count; }, [&](Span<const u32> run) DL_LAMBDA { count += run.size(); });
    }
    counts[track] = count;
  }
};

struct ListSweptHits {
  SweptLists swept;
  Span<const u32> offset;
  Span<u32> hits;

  DL_FN void operator()(u32 track) const {
    u32 to = offset[track];
    swept.forEachHit(
        track, [&](u32 hit) DL_LAMBDA { hits[to++] = hit; },
        [&](Span<const u32> run) DL_LAMBDA {
          for (u32 at = 0; at < run.size(); ++at) hits[to++] = run[at];
        });
  }
};

}  // namespace driftline
