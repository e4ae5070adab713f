// The Kalman filter's measurement step.
#pragma once

#include "physics/propagation.hpp"

namespace driftline {

/// A pair of values for the two things that a cluster measures: the offset to the track's left, and z.
template <class F>
struct Measured {
  F d, z;
};

/// With one division.
template <class F>
DL_FN Measured<F> inverses(const Measured<F>& value) {
  const F inverse = 1.F / (value.d * value.z);
  return {value.z * inverse, value.d * inverse};
}

/// The inverse variances of a residual, given the measurement's own variances.
template <class F>
DL_FN Measured<F> residualWeights(const TrackState<F>& state, const Measured<F>& variance) {
  return inverses<F>({state.dd + variance.d, state.zz + variance.z});
}

template <class F>
DL_FN F chi2Of(const Measured<F>& residual, const Measured<F>& weight) {
  return square(residual.d) * weight.d + square(residual.z) * weight.z;
}

/// Weights of zero leave the state as it is, provided that the residuals are finite.
template <class F>
DL_FN void update(TrackState<F>& state, const Measured<F>& residual, const Measured<F>& weight) {
  const F gainD = state.dd * weight.d;
  const F gainPhi = state.dPhi * weight.d;
  const F gainQ = state.dQ * weight.d;
  const F shift = gainD * residual.d;
  state.x -= state.directionY * shift;
  state.y += state.directionX * shift;
  const F turn = clamp(gainPhi * residual.d, F(-0.5F), F(0.5F));
  turnDirection(state, 1.F - 0.5F * turn * turn, turn);
  state.qOverPt += gainQ * residual.d;
  state.qq -= gainQ * state.dQ;
  state.phiQ -= gainPhi * state.dQ;
  state.phiPhi -= gainPhi * state.dPhi;
  state.dQ -= gainD * state.dQ;
  state.dPhi -= gainD * state.dPhi;
  state.dd -= gainD * state.dd;

  const F gainZ = state.zz * weight.z;
  const F gainT = state.zt * weight.z;
  state.z += gainZ * residual.z;
  state.tanLambda += gainT * residual.z;
  state.tt -= gainT * state.zt;
  state.zt -= gainZ * state.zt;
  state.zz -= gainZ * state.zz;
}

/// Replaces the errors by uncorrelated ones of these sigmas.
template <class F>
DL_FN void resetErrors(TrackState<F>& state, F position, F angle, F qOverPt) {
  state.dd = state.zz = square(position);
  state.phiPhi = square(angle);
  state.tt = square(angle * (1.F + square(state.tanLambda)));
  state.qq = square(qOverPt);
  state.dPhi = state.dQ = state.phiQ = state.zt = 0.F;
}

template <class F>
DL_FN void scaleErrors(TrackState<F>& state, F factor) {
  state.dd *= factor;
  state.dPhi *= factor;
  state.phiPhi *= factor;
  state.dQ *= factor;
  state.phiQ *= factor;
  state.qq *= factor;
  state.zz *= factor;
  state.zt *= factor;
  state.tt *= factor;
}

/// Widens the errors for a step into a module that may be shifted by about `shift`, and turned as if by that much in
/// 30 cm.
DL_FN void allowMisalignment(TrackState<f32>& state, f32 shift) {
  state.dd += square(shift);
  state.zz += square(shift) * (1.F + square(state.tanLambda));
  state.phiPhi += square(shift / 30.F);
}

/// False once rounding or wild input has spoilt a state.
DL_FN bool isSound(const TrackState<f32>& state) {
  const f32 sum = state.x + state.y + state.z + state.directionX + state.directionY + state.tanLambda + state.qOverPt +
                  state.dd + state.dPhi + state.phiPhi + state.dQ + state.phiQ + state.qq + state.zz + state.zt +
                  state.tt;
  return abs(sum) < 1e9F && state.dd > 0 && state.phiPhi > 0 && state.qq > 0 && state.zz > 0 && state.tt > 0;
}

}  // namespace driftline
