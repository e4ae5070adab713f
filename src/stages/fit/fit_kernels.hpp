// Two passes of a Kalman filter. The first runs outwards and keeps, for each hit, the prediction made without it. The
// second runs inwards and combines that with its own, so that each hit is judged by both sides of the track.
#pragma once

#include "event/hit_lists.hpp"
#include "physics/material.hpp"
#include "portable/charge_sample.hpp"
#include "portable/half.hpp"
#include "stages/fit/hit_reader.hpp"

namespace driftline {

template <class F>
struct Fitter {
  TrackState<F> track;  ///< at the last hit that was used
  Cartesian<F> shift;
  IndexOf<F> at, last;  ///< places in the hit lists
  IndexOf<F> timeZero;
  F scatteringPerCm, lossPerCm;
  F chargePerCm;
  F chi2;
  F logChargeSum;
  IndexOf<F> used;
};

/// The outward pass's residuals and their variances, as two pairs of halves.
struct Predictions {
  Span<u32> residuals, variances;
};

/// What the two passes share.
struct FitPass {
  HitReader reader;
  HitListsView lists;
  Span<TrackEstimate> estimates;
  Predictions predictions;

  DL_FN Fitter<f32> start(const TrackEstimate& estimate, const TrackState<f32>& state, u32 first, u32 last) const {
    const Medium& medium = reader.conditions.medium;
    const f32 inverseP2 = inverseMomentum2(state, reader.settings.nominalMomentum);
    Fitter<f32> fitter{};
    fitter.track = state;
    fitter.at = first;
    fitter.last = last;
    fitter.timeZero = estimate.timeZero;
    fitter.scatteringPerCm = scatteringPerCm(medium, inverseP2, reader.settings.mass);
    fitter.lossPerCm = momentumLossPerCm(medium, inverseP2, reader.settings.mass);
    fitter.chargePerCm = estimate.chargePerCm;
    // Errors this wide carry next to nothing of the earlier fit into this one.
    resetErrors(fitter.track, 2.F, 0.15F, 5.F + abs(state.qOverPt));
    if (!reader.conditions.distortion.nodes.empty()) reader.read<f32>(lists.hits[first], fitter.timeZero, fitter.shift);
    return fitter;
  }

  /// Carries `track` to the fitter's current hit.
  template <class F>
  DL_FN Measurement<F> reach(Fitter<F>& fitter, TrackState<F>& track, f32 timeArrow) const {
    const FitHit<F> hit = reader.read<F>(gather(lists.hits, fitter.at), fitter.timeZero, fitter.shift);
    const Field& field = reader.conditions.field;
    const Cartesian<F> b = field.at(0.5F * (track.x + hit.point.x), 0.5F * (track.y + hit.point.y), hit.z);
    const F bend = bendIn(b, track);
    const F length = lengthToNearby(track, hit.point.x, hit.point.y, bend);
    advance(track, length, bend);
    if (!field.nodes.empty()) tiltIn(b, track, length);
    const F path = abs(length) * sqrt(1.F + square(track.tanLambda));
    addScattering(track, length, fitter.scatteringPerCm * path);
    const F loss = fitter.lossPerCm * track.qOverPt;
    track.qOverPt += timeArrow * loss * path;
    track.qq += square(loss) * path * 100.F;  // the mass is a guess: as if the loss over a metre were unknown
    return reader.measure(hit, track, fitter.chargePerCm);
  }

  /// Residuals have long tails, so a distant hit counts as if its errors were larger.
  template <class F>
  DL_FN F inflation(F chi2) const {
    return max(chi2 * (1.F / reader.settings.fullWeightChi2), F(1.F));
  }
};

struct FitOutwards {
  FitPass pass;

  template <class F>
  using State = Fitter<F>;

  DL_FN Fitter<f32> start(u32 item) const {
    const TrackEstimate& estimate = pass.estimates[item];
    Fitter<f32> fitter = pass.start(estimate, estimate.inner, pass.lists.offset[item], pass.lists.offset[item + 1] - 1);
    // This pass only judges hits, so it may lean on the earlier fit, lest a stray first hit lead it off.
    fitter.track.phiPhi = min(fitter.track.phiPhi, 100.F * estimate.inner.phiPhi + 1e-4F);
    fitter.track.tt = min(fitter.track.tt, 100.F * estimate.inner.tt + 1e-4F);
    return fitter;
  }

  template <class F>
  DL_FN MaskOf<F> step(Fitter<F>& fitter, MaskOf<F> live) const {
    TrackState<F>& track = fitter.track;
    const Measurement<F> hit = pass.reach(fitter, track, 1.F);
    const IndexOf<F> residuals = packHalves(hit.residual.d, hit.residual.z);
    const IndexOf<F> variances = packHalves(storableVariance(track.dd), storableVariance(track.zz));
    forEachLane(live, [&](u32 lane) DL_LAMBDA {
      pass.predictions.residuals[laneOf(fitter.at, lane)] = laneOf(residuals, lane);
      pass.predictions.variances[laneOf(fitter.at, lane)] = laneOf(variances, lane);
    });
    const Measured<F> weight = residualWeights(track, hit.variance);
    const F trust = 1.F / pass.inflation(chi2Of(hit.residual, weight));
    update(track, hit.residual, {weight.d * trust, weight.z * trust});
    fitter.logChargeSum += logarithm(hit.chargePerCm + 1e-3F);

    live = live && fitter.at != fitter.last;
    fitter.at = select(live, fitter.at + 1U, fitter.at);
    return live;
  }

  DL_FN void finish(u32 item, const Fitter<f32>& fitter) const {
    TrackEstimate& estimate = pass.estimates[item];
    estimate.outer = fitter.track;
    estimate.chargePerCm = exponential(fitter.logChargeSum / toFloat(asSigned(pass.lists.count(item))));
  }
};

/// A hit's verdict is its ChargeSample's bits, or this, which no cluster's charge reaches.
constexpr u32 verdictOutlier = 0xFFFF;

struct FitInwards {
  FitPass pass;
  Span<u16> verdicts;

  template <class F>
  using State = Fitter<F>;

  DL_FN Fitter<f32> start(u32 item) const {
    const TrackEstimate& estimate = pass.estimates[item];
    return pass.start(estimate, reversed(estimate.outer), pass.lists.offset[item + 1] - 1, pass.lists.offset[item]);
  }

  template <class F>
  DL_FN F interpolatedChi2(F residual, F variance, F otherResidual, F otherVariance, F hitVariance) const {
    const F sum = variance + otherVariance;
    return square(residual * otherVariance + otherResidual * variance) /
           (sum * (variance * otherVariance + hitVariance * sum));
  }

  template <class F>
  DL_FN MaskOf<F> step(Fitter<F>& fitter, MaskOf<F> live) const {
    TrackState<F> track = fitter.track;
    const Measurement<F> hit = pass.reach(fitter, track, -1.F);
    const IndexOf<F> residuals = gather(Span<const u32>(pass.predictions.residuals), fitter.at);
    const IndexOf<F> variances = gather(Span<const u32>(pass.predictions.variances), fitter.at);
    // Left and right are swapped on the way back.
    const F chi2 = interpolatedChi2(hit.residual.d, track.dd, -lowHalf(residuals), restoredVariance(lowHalf(variances)),
                                    hit.variance.d) +
                   interpolatedChi2(hit.residual.z, track.zz, highHalf(residuals),
                                    restoredVariance(highHalf(variances)), hit.variance.z);
    const MaskOf<F> used = chi2 < pass.reader.settings.outlierChi2;
    const F inflation = pass.inflation(chi2);
    const Measured<F> weight = residualWeights(track, {hit.variance.d * inflation, hit.variance.z * inflation});
    update(track, hit.residual, weight);
    fitter.track = selectRecord(used, track, fitter.track);
    fitter.chi2 += select(used, chi2Of(hit.residual, weight), F(0.F));
    fitter.used += select(used, IndexOf<F>(1U), IndexOf<F>(0U));
    const F sample = select(used, min(hit.chargePerCm, F(1e6F)), F(-1.F));
    forEachLane(live, [&](u32 lane) DL_LAMBDA {
      const f32 value = laneOf(sample, lane);
      verdicts[laneOf(fitter.at, lane)] = value < 0 ? verdictOutlier : chargeSampleFromFloat(value).bits;
    });

    live = live && fitter.at != fitter.last;
    fitter.at = select(live, fitter.at - 1U, fitter.at);
    return live;
  }

  DL_FN void finish(u32 item, const Fitter<f32>& fitter) const {
    TrackEstimate& estimate = pass.estimates[item];
    estimate.inner = reversed(fitter.track);
    estimate.chi2 = fitter.chi2;
    estimate.fittedHits = fitter.used;
  }
};

struct JudgeFits {
  Span<const TrackEstimate> estimates;
  u32 minHits;
  Span<u8> good;

  DL_FN void operator()(u32 item) const {
    const TrackEstimate& estimate = estimates[item];
    good[item] =
        estimate.fittedHits >= minHits && isSound(estimate.inner) && isSound(estimate.outer) && isFinite(estimate.chi2)
            ? 1
            : 0;
  }
};

struct CountFittedHits {
  Span<const TrackEstimate> estimates;
  Span<const u32> good;
  Span<u32> counts;  ///< for each good track, and a last 0

  DL_FN void operator()(u32 item) const { counts[item] = item < good.size() ? estimates[good[item]].fittedHits : 0; }
};

/// Copies the good tracks without their outliers.
struct KeepFitted {
  HitListsView lists;
  Span<const TrackEstimate> estimates;
  Span<const u16> verdicts;
  Span<const u32> good;
  Span<const u32> keptOffset;
  Span<u32> keptHits;
  Span<TrackEstimate> keptEstimates;
  Span<ChargeSample> samples;

  DL_FN void operator()(u32 item) const {
    const u32 track = good[item];
    keptEstimates[item] = estimates[track];
    u32 to = keptOffset[item];
    for (u32 at = lists.offset[track]; at < lists.offset[track + 1]; ++at) {
      if (verdicts[at] == verdictOutlier) continue;
      keptHits[to] = lists.hits[at];
      samples[to++] = {verdicts[at]};
    }
  }
};

}  // namespace driftline
