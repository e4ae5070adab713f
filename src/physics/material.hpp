// Multiple scattering and energy loss in the gas.
#pragma once

#include "event/conditions.hpp"
#include "event/track_state.hpp"

namespace driftline {

constexpr f32 pionMass = 0.13957F;

/// From 0 where q/pT is well measured to 1 where it is not, as without a field.
template <class F>
DL_FN F momentumDoubt(const TrackState<F>& state) {
  return square(state.qq) / (square(state.qq) + square(2.F + 0.1F * square(state.qOverPt)));
}

/// 1 / p^2 for material effects. It falls back on the nominal momentum as far as q/pT is in doubt.
template <class F>
DL_FN F inverseMomentum2(const TrackState<F>& state, f32 nominalMomentum) {
  const f32 nominal2 = 1.F / square(nominalMomentum);
  const F measured = square(state.qOverPt) / (1.F + square(state.tanLambda));
  return min(measured + momentumDoubt(state) * (nominal2 - measured), F(1e4F));
}

/// The variance of the angle in one plane, per cm of path. Highland's formula is not additive; its logarithm is taken
/// for the half percent of a radiation length that a TPC's gas amounts to.
template <class F>
DL_FN F scatteringPerCm(const Medium& medium, F inverseP2, f32 mass) {
  return square(0.0136F * 0.8F) / medium.radiationLength * inverseP2 * (1.F + square(mass) * inverseP2);
}

/// The share of its momentum that a particle loses per g/cm^2: Bethe's formula, without the rare hard collisions, for
/// matter with Z/A = 0.5 and a mean excitation energy of 150 eV.
template <class F>
DL_FN F momentumLossPerGram(F inverseP2, f32 mass) {
  const F betaGamma2 = clamp(1.F / (square(mass) * inverseP2 + 1e-9F), F(0.01F), F(1e4F));
  const F inverseBeta2 = 1.F + 1.F / betaGamma2;
  const F gevPerGram = 7.68e-5F * (inverseBeta2 * logarithm(4.5e6F * min(betaGamma2, F(6.8e3F))) - 1.F);
  return min(gevPerGram * sqrt(inverseBeta2 * inverseP2), F(1.F));
}

/// Widens the errors for a step just made. `angleVariance` is that of the whole step.
template <class F>
DL_FN void addScattering(TrackState<F>& state, F length, F angleVariance) {
  const F secant2 = 1.F + square(state.tanLambda);
  const F inPhi = angleVariance * secant2;
  const F inT = inPhi * secant2;
  const F lever = length * length * (1.F / 3);
  state.dd += inPhi * lever;
  state.dPhi += inPhi * 0.5F * length;
  state.phiPhi += inPhi;
  state.qq += angleVariance * square(state.qOverPt * state.tanLambda);
  state.zz += inT * lever;
  state.zt += inT * 0.5F * length;
  state.tt += inT;
}

}  // namespace driftline
