// Where a track runs nearly along the rows, the cluster finder breaks its charge into several clusters a row, and
// following row by row stops short of the turning point. A sweep goes along that end of the track in short steps, and
// gathers the free clusters in a tube round it.
#pragma once

#include "event/hit_grid.hpp"
#include "event/hit_lists.hpp"
#include "event/track_state.hpp"
#include "physics/cluster_errors.hpp"
#include "physics/material.hpp"
#include "stages/sweep/sweep_settings.hpp"

namespace driftline {

constexpr u32 mostOwnHitsInSweep = 48;
constexpr u32 mostAddedHitsInSweep = 80;
constexpr u32 slotsPerSweep = mostOwnHitsInSweep + mostAddedHitsInSweep;

struct SweepInput {
  Conditions conditions;
  Span<const Cluster> clusters;
  HitGrid grid;
  Span<const u8> marks;
  HitListsView lists;
  Span<const TrackEstimate> estimates;
  SweepSettings settings;
  f32 nominalMomentum;
};

/// A sweep's hits take the place of the last `replaced` of its end of the list, and include them.
struct SweepResult {
  u32 replaced;
  u32 count;
};

/// One sweep. An *end* is twice a track's number, plus one for the outer end. As in following, positions are those
/// read out, and z is the drift since the end's cluster.
class Sweeper {
 public:
  DL_FN Sweeper(const SweepInput& input, u32 end, Span<u32> slots)
      : input_(input), geometry_(input.conditions.geometry), outer_(end % 2 != 0), slots_(slots) {
    // Clang 15 makes invalid OpenCL of a member that is initialised from a call returning a class.
    own_ = input.lists.of(end / 2);
    time_ = input.grid.time[ownHit(0)];
    const TrackEstimate& estimate = input.estimates[end / 2];
    track_ = outer_ ? estimate.outer : reversed(estimate.inner);
    row_ = input.clusters[ownHit(0)].row;
    driftSign_ = geometry_.places[row_].driftSign;
    bend_ = bendIn(input.conditions.field.at(track_.x, track_.y, track_.z), track_);
    scattering_ =
        9.F * scatteringPerCm(input.conditions.medium, inverseMomentum2(track_, input.nominalMomentum), pionMass);
    const RowPoint<f32> point = pointOf(row_, ownHit(0));
    track_.x = point.x;
    track_.y = point.y;
    track_.z = 0;
    track_.tanLambda *= -driftSign_;
    scaleErrors(track_, 4.F);
    track_.dd += square(0.3F);
    track_.zz += square(0.3F);
  }

  template <class F>
  DL_FN SweepResult run() {
    const u32 replaced = backUp();
    ownLeft_ = replaced;
    u32 keep = 0;
    f32 score = 0;  // since the last step that was worth keeping
    for (u32 step = 0; step < mostSteps && score > -3.F && count_ + ownLeft_ < slotsPerSweep; ++step) {
      const RowBearing<f32> bearing = bearingOf(geometry_.places[row_], track_.x, track_.y);
      const Passage<f32> passage = passageOf(track_, bearing.normalX, bearing.normalY);
      const f32 cosine = passage.cosine;
      const f32 length = min(longestStep, geometry_.places[row_].height / max(abs(cosine), 0.01F));
      const bool onRows =
          locate(track_.x + 0.5F * length * track_.directionX, track_.y + 0.5F * length * track_.directionY);
      if (ownLeft_ == 0 && (!onRows || (outer_ ? cosine : -cosine) < -0.35F)) break;  // the next leg takes over
      const u32 before = count_;
      const bool amongOwn = ownLeft_ > 0;
      if constexpr (prefetches<F>()) prepare(cosine, length);
      gatherStep<F>(length, passage);
      score += (count_ > before ? 1.F : 0.F) - 0.2F * length;
      if (amongOwn || score > 0) {
        keep = count_;
        score = 0;
      }
      move(length);
    }
    count_ = ownLeft_ > 0 ? count_ : keep;
    while (ownLeft_ > 0) slots_[count_++] = ownHit(--ownLeft_);
    return {replaced, count_};
  }

 private:
  static constexpr u32 mostSteps = 160;
  static constexpr f32 longestStep = 3.F;

  /// Counted from the end.
  DL_FN u32 ownHit(u32 back) const { return own_[outer_ ? own_.size() - 1 - back : back]; }
  DL_FN RowPoint<f32> pointOf(u32 row, u32 hit) const {
    return pointOnRow(geometry_, geometry_.places[row], input_.grid.u[hit]);
  }

  DL_FN void move(f32 length) {
    advance(track_, length, bend_);
    const f32 path = abs(length) * sqrt(1.F + square(track_.tanLambda));
    addScattering(track_, length, scattering_ * path);
    track_.qq += square(1e-3F * track_.qOverPt) * path;
  }

  /// A fragment may lie anywhere in the charge that the track leaves on the row.
  DL_FN Measured<f32> fragmentVariance(u32 row, const Passage<f32>& passage) const {
    const RowPlace<f32>& place = geometry_.places[row];
    CentreVariances<f32> errors =
        centreVariances(input_.conditions.medium, place, passage, typicalDriftShare * geometry_.driftLength, 1.F);
    errors.across = square(place.height) * (1.F / 12) + 0.3F * errors.cloud;
    errors.along += 0.3F * errors.cloud;
    errors.drift += square(0.35F * input_.conditions.medium.binLength);
    return seenFromTrack(errors, passage);
  }

  template <class F>
  DL_FN Measured<F> residualOf(const Offset<F>& offset, IndexOf<F> time) const {
    return {offset.left - 0.5F * bend_ * track_.qOverPt * square(offset.ahead),
            driftOf(geometry_, time, IndexOf<F>(time_)) - track_.z - track_.tanLambda * offset.ahead};
  }

  DL_FN void filter(const Measured<f32>& residual, const Measured<f32>& weight) {
    const f32 trust = 4.F / max(chi2Of(residual, weight), 4.F);
    update(track_, residual, {weight.d * trust, weight.z * trust});
  }

  /// Goes back along the track's own hits, a few at a time, to where it is no longer steep. Returns how many it has
  /// passed.
  DL_FN u32 backUp() {
    const u32 most = min(mostOwnHitsInSweep, own_.size() / 2);
    for (u32 back = 0; back < min(most, 16U); ++back) prefetchOwn(back);
    track_ = reversed(track_);
    u32 passed = 0;
    for (u32 back = 0; back < most; back += 4) {
      for (u32 ahead = back + 16; ahead < min(most, back + 20); ++ahead) prefetchOwn(ahead);
      const u32 hit = ownHit(back);
      const u32 row = input_.clusters[hit].row;
      if (geometry_.places[row].driftSign != driftSign_) break;
      const RowPoint<f32> point = pointOf(row, hit);
      move(lengthToNearby(track_, point.x, point.y, bend_));
      const Passage<f32> passage = passageOf(track_, point.normalX, point.normalY);
      filter(residualOf<f32>(offsetOf(track_, point.x, point.y), input_.grid.time[hit]),
             residualWeights(track_, fragmentVariance(row, passage)));
      row_ = row;
      passed = back + 1;
      if (abs(passage.sine) < input_.settings.minSine) break;
    }
    track_ = reversed(track_);
    return passed;
  }

  DL_FN void prefetchOwn(u32 back) const {
    prefetch(input_.clusters, ownHit(back));
    prefetch(input_.grid.u, ownHit(back));
    prefetch(input_.grid.time, ownHit(back));
  }

  DL_FN void prepare(f32 cosine, f32 length) const {
    const u32 step = cosine > 0 ? 1U : ~0U;
    const f32 climb = length * track_.tanLambda;
    input_.grid.prepare(input_.marks, min(row_ + 2 * step, geometry_.places.size() - 1),
                        time_ + asUnsigned(ticksOf(geometry_, track_.z + 2.F * climb - 1.F)), row_ + 3 * step,
                        asUnsigned(ticksOf(geometry_, climb)));
  }

  /// Finds the two rows nearest to a point. False if it is off the pad plane.
  DL_FN bool locate(f32 x, f32 y) {
    otherRow_ = noIndex;
    for (u32 hop = 0; hop < 4; ++hop) {
      const RowPlace<f32>& place = geometry_.places[row_];
      const RowLinks<f32>& links = geometry_.links[row_];
      const f32 u = alongRow(geometry_, place, x, y);
      if (u < links.borderLow || u > links.borderHigh) {
        const u32 beside = u < links.borderLow ? links.besideLow : links.besideHigh;
        if (beside == noIndex) return false;
        row_ = beside;
        continue;
      }
      const f32 beyond = bearingOf(place, x, y).beyond;
      otherRow_ = beyond > 0 ? links.outward : links.inward;
      if (otherRow_ == noIndex) return abs(beyond) < place.height;
      if (abs(beyond) <= 0.5F * abs(geometry_.places[otherRow_].depth - place.depth)) break;
      const u32 previous = row_;
      row_ = otherRow_;
      otherRow_ = previous;
    }
    return true;
  }

  /// The hits of one step, in order along the track, and the one that fits best.
  struct Step {
    static constexpr u32 mostHits = 6;

    f32 length;
    Measured<f32> weight;
    u32 first;  ///< slot
    f32 aheads[mostHits];
    f32 lowestChi2;
    Measured<f32> bestResidual;
  };

  DL_FN void insert(Step& step, u32 hit, f32 ahead, const Measured<f32>& residual) {
    u32 at = count_++;
    for (; at > step.first && step.aheads[at - 1 - step.first] > ahead; --at) {
      slots_[at] = slots_[at - 1];
      step.aheads[at - step.first] = step.aheads[at - 1 - step.first];
    }
    slots_[at] = hit;
    step.aheads[at - step.first] = ahead;
    if (chi2Of(residual, step.weight) < step.lowestChi2) {
      step.lowestChi2 = chi2Of(residual, step.weight);
      step.bestResidual = residual;
    }
  }

  /// Steps overlap a little when the filter turns the track. An older double cannot win its claim twice.
  DL_FN bool justAdded(u32 hit) const {
    bool found = false;
    for (u32 at = count_ - min(count_, Step::mostHits); at < count_; ++at) found = found || slots_[at] == hit;
    return found;
  }

  template <class F>
  DL_FN void gatherRow(Step& step, u32 row) {
    const RowPlace<f32>& place = geometry_.places[row];
    const f32 originU = alongRow(geometry_, place, track_.x, track_.y);
    const RowPoint<f32> origin = pointOnRow(geometry_, place, originU);
    const Passage<f32> passage = passageOf(track_, origin.normalX, origin.normalY);
    const Offset<f32> start = offsetOf(track_, origin.x, origin.y);
    const f32 climb = 0.5F * step.length * track_.tanLambda;
    const u32 time = shiftedTime(time_, ticksOf(geometry_, track_.z + climb));
    const i32 window = ticksOf(geometry_, abs(climb) + sqrt(input_.settings.maxChi2 / step.weight.z));
    const HitRange range = input_.grid.within(row, shiftedTime(time, -window), shiftedTime(time, window));
    for (u32 first = range.first; first < range.end; first += Lanes<F>::count) {
      const F du = Lanes<F>::load(input_.grid.u, first) - originU;
      const Offset<F> offset{start.ahead + du * passage.sine, start.left + du * passage.cosine};
      const Measured<F> residual = residualOf<F>(offset, Lanes<F>::load(input_.grid.time, first));
      const MaskOf<F> inTube = Lanes<F>::numbers() < range.end - first && offset.ahead >= 0.F &&
                               offset.ahead < step.length &&
                               chi2Of<F>(residual, {step.weight.d, step.weight.z}) < input_.settings.maxChi2;
      forEachLane(inTube, [&](u32 lane) DL_LAMBDA {
        const bool hasRoom = added_ < mostAddedHitsInSweep && count_ - step.first < Step::mostHits;
        if (input_.marks[first + lane] >= markTaken || !hasRoom || justAdded(first + lane)) return;
        if (!input_.conditions.inOneEvent(input_.grid.time[first + lane], time_)) return;
        ++added_;
        insert(step, first + lane, laneOf(offset.ahead, lane), {laneOf(residual.d, lane), laneOf(residual.z, lane)});
      });
    }
  }

  template <class F>
  DL_FN void gatherStep(f32 length, const Passage<f32>& passage) {
    Step step{length, residualWeights(track_, fragmentVariance(row_, passage)), count_, {}, 1e30F, {}};
    for (; ownLeft_ > 0 && count_ - step.first < Step::mostHits; --ownLeft_) {
      const u32 hit = ownHit(ownLeft_ - 1);
      const RowPoint<f32> point = pointOf(input_.clusters[hit].row, hit);
      const Offset<f32> offset = offsetOf(track_, point.x, point.y);
      if (offset.ahead >= length) break;
      insert(step, hit, offset.ahead, residualOf<f32>(offset, input_.grid.time[hit]));
    }
    for (u32 row = row_, turn = 0; turn < 2 && row != noIndex; ++turn, row = otherRow_) gatherRow<F>(step, row);
    if (count_ > step.first) filter(step.bestResidual, step.weight);
  }

  const SweepInput& input_;
  const Geometry& geometry_;
  Span<const u32> own_;
  bool outer_;
  u32 time_ = 0;
  Span<u32> slots_;
  TrackState<f32> track_{};
  f32 driftSign_ = 0, bend_ = 0, scattering_ = 0;
  u32 row_ = 0, otherRow_ = noIndex;
  u32 count_ = 0, added_ = 0, ownLeft_ = 0;
};

}  // namespace driftline
