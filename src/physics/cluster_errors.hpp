// How well a cluster measures the track that made it, from the detector's gas and pads.
#pragma once

#include "event/cluster.hpp"
#include "event/conditions.hpp"
#include "physics/error_tuning.hpp"
#include "physics/kalman.hpp"

namespace driftline {

/// Searches that do not know how far a cluster has drifted take this share of the drift length.
constexpr f32 typicalDriftShare = 0.6F;

/// How a track passes a row: the angle to the row's normal, in the xy plane, and the dip.
template <class F>
struct Passage {
  F cosine, sine, tanLambda;
};

template <class F>
DL_FN Passage<F> passageOf(const TrackState<F>& state, F normalX, F normalY) {
  return {normalX * state.directionX + normalY * state.directionY,
          normalX * state.directionY - normalY * state.directionX, state.tanLambda};
}

/// Variances of a cluster's centre. The one across the row arises because charge is deposited unevenly along the
/// track, while the cluster is placed in the middle of the row.
template <class F>
struct CentreVariances {
  F along, across, drift;
  F cloud;       ///< of one electron's charge along the row
  F pathLength;  ///< of the track over the row; not a variance
};

/// `shortfall` is the charge expected of this track over the charge seen.
template <class F>
DL_FN CentreVariances<F> centreVariances(const Medium& medium, const RowPlace<F>& row, const Passage<F>& passage,
                                         F drift, F shortfall) {
  const F chord = row.height / max(abs(passage.cosine), F(0.15F));
  const F pathLength = chord * sqrt(1.F + square(passage.tanLambda));
  const F perElectron = shortfall / (medium.primaryPerCm * pathLength);
  const F pad2 = square(row.padStep);
  const f32 bin2 = square(medium.binLength);
  const F cloud = medium.diffusionT2 * drift + medium.padResponse2;
  // A cloud narrower than a pad pulls the centre to the middle of that pad.
  const F inversePad2 = 1.F / pad2;
  const F granularity = pad2 * (1.F / 12) / square(1.F + 20.F * cloud * inversePad2);
  // A cluster many cells long is cut off or broken up by the cluster finder.
  const F cells2 = square(chord) * (square(passage.sine) * inversePad2 + square(passage.tanLambda) * (1.F / bin2));
  return {1.3F * medium.diffusionT2 * drift * perElectron + granularity,
          square(row.height) * (1.F / 12) * min(0.12F + 0.009F * cells2, F(0.5F)),
          1.15F * medium.diffusionL2 * drift * perElectron + 0.04F / 12 * bin2, cloud, pathLength};
}

/// The variances as the track sees them. An error along the track shows in z alone.
template <class F>
DL_FN Measured<F> seenFromTrack(const CentreVariances<F>& variance, const Passage<F>& passage) {
  const F cosine2 = square(passage.cosine);
  const F sine2 = square(passage.sine);
  return {variance.along * cosine2 + variance.across * sine2,
          variance.drift + square(passage.tanLambda) * (variance.across * cosine2 + variance.along * sine2)};
}

/// For searches, which leave room for the default floors anyway, and never take errors as smaller than the file says.
template <class F>
DL_FN Measured<F> widened(const Measured<F>& variance, const ErrorTuning& tuning) {
  const auto above = [](f32 floor) DL_LAMBDA { return max(square(floor) - square(defaultErrorFloor), 0.F); };
  return {variance.d * square(max(tuning.scalePad, 1.F)) + above(tuning.floorPad),
          variance.z * square(max(tuning.scaleDrift, 1.F)) + above(tuning.floorDrift)};
}

/// Adds what the cluster finder's flags say: overlaps that it had to split, or too few cells for a centre.
template <class F>
DL_FN void addFlagErrors(CentreVariances<F>& variance, const Medium& medium, const RowPlace<F>& row, IndexOf<F> flags) {
  const auto where = [&](u32 flag, F value) DL_LAMBDA { return select((flags & flag) != 0U, value, F(0.F)); };
  const F pad2 = square(row.padStep);
  const f32 bin2 = square(medium.binLength);
  variance.along += pad2 * (where(flagSplitPad, 0.14F) + where(flagSplitTime, 0.06F) + where(flagSingle, 0.03F));
  variance.drift += bin2 * (where(flagSplitPad, 0.04F) + where(flagSplitTime, 0.4F) + where(flagSingle, 0.08F));
}

/// How far inwards of the track a cluster lies because charge fell beyond the row's end; cm. `padsFromEnd` counts
/// from the middle of the outermost pad. A cluster on that pad alone may be the mere fringe of a track outside.
template <class F>
DL_FN F edgeBias(const CentreVariances<F>& variance, F padsFromEnd) {
  const F nearness = max(1.F - 1.25F * padsFromEnd, F(0.F));
  return sqrt(variance.cloud) * select(padsFromEnd < 0.01F, F(1.5F), 0.8F * square(nearness));
}

/// Our own cluster finder removes the bias where it can, and says so in a flag. The uncertainty stays.
template <class F>
DL_FN F remainingBias(F bias, IndexOf<F> flags) {
  return select((flags & flagEdgeCorrected) != 0U, F(0.F), bias);
}

}  // namespace driftline
