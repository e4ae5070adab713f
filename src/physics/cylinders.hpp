// Carries a track through the thin cylinders of material round the beam.
#pragma once

#include "physics/material.hpp"
#include "physics/propagation.hpp"

namespace driftline {

/// The length from a helix's closest approach to the z axis until it reaches `radius`; negative if it never does.
/// `left` is where the axis lies, seen from the track at that approach.
template <class F>
DL_FN F lengthFromAxisTo(f32 radius, F left, F curvature) {
  const F chord2 = (square(radius) - square(left)) / (1.F - curvature * left);
  const F sine2 = 0.25F * square(curvature) * chord2;
  const MaskOf<F> reaches = chord2 > 0.F && sine2 < 1.F;
  const F safeSine2 = select(reaches, sine2, F(0.F));
  const F arc = 2.F * angleOf(sqrt(1.F - safeSine2), sqrt(safeSine2)) / max(abs(curvature), F(1e-30F));
  return select(reaches, select(sine2 < 1e-6F, sqrt(abs(chord2)), arc), F(-1.F));
}

/// Scattering and energy loss in a cylinder that the track has just reached. `timeArrow` is +1 if the track is being
/// carried the way that the particle flew, else -1.
template <class F>
DL_FN void crossCylinder(TrackState<F>& state, const Cylinder& cylinder, F inverseP2, f32 mass, f32 timeArrow) {
  const MaskOf<F> passesBy = abs(state.z) > cylinder.halfLength;
  if (!any(!passesBy) || cylinder.xOverX0 <= 0) return;
  constexpr f32 gramsPerRadiationLength = 33.F;  // between silicon and carbon
  const F incidence = abs(state.x * state.directionX + state.y * state.directionY) / cylinder.radius;
  const F thickness = cylinder.xOverX0 * sqrt(1.F + square(state.tanLambda)) / max(incidence, F(0.1F));
  const F highland = 0.0136F * max(1.F + 0.038F * logarithm(thickness), F(0.3F));
  TrackState<F> crossed = state;
  addScattering<F>(crossed, 0.F, square(highland) * thickness * inverseP2 * (1.F + square(mass) * inverseP2));
  const F loss =
      state.qOverPt * min(momentumLossPerGram(inverseP2, mass) * gramsPerRadiationLength * thickness, F(0.3F));
  crossed.qOverPt += timeArrow * loss;
  crossed.qq += square(0.3F * loss);
  state = selectRecord(passesBy, state, crossed);
}

/// Carries a track that points outwards back to its closest approach to the z axis. False, and the state of no use,
/// if that lies ahead of it.
template <class F>
DL_FN MaskOf<F> carryToBeam(const Conditions& conditions, TrackState<F>& state, F inverseP2, f32 mass) {
  const auto bendHere = [&]() DL_LAMBDA { return bendIn(conditions.field.at(state.x, state.y, state.z), state); };
  const auto toAxisWith = [&](F bend) DL_LAMBDA { return lengthToClosest<F>(state, 0.F, 0.F, bend); };
  const auto stepBack = [&](TrackState<F>& track, F length, F bend) DL_LAMBDA {
    advanceFar(track, length, bend);
    if (!conditions.field.nodes.empty()) tiltIn(conditions.field.at(track.x, track.y, track.z), track, length);
  };
  const MaskOf<F> leavesAxis = toAxisWith(bendHere()) < 0.F;
  MaskOf<F> goesFurtherIn = leavesAxis;
  for (u32 index = conditions.cylinders.size(); index-- > 0;) {
    const Cylinder cylinder = conditions.cylinders[index];
    const MaskOf<F> isOutside = goesFurtherIn && !(square(cylinder.radius) >= square(state.x) + square(state.y));
    if (!any(isOutside)) continue;
    const F bend = bendHere();
    const F toAxis = toAxisWith(bend);
    TrackState<F> closest = state;
    advanceFar(closest, toAxis, bend);
    const F fromAxis = lengthFromAxisTo(cylinder.radius, offsetOf<F>(closest, 0.F, 0.F).left, bend * state.qOverPt);
    goesFurtherIn = goesFurtherIn && !(isOutside && fromAxis < 0.F);
    TrackState<F> there = state;
    stepBack(there, toAxis + fromAxis, bend);
    crossCylinder(there, cylinder, inverseP2, mass, -1.F);
    state = selectRecord(isOutside && goesFurtherIn, there, state);
  }
  const F bend = bendHere();
  stepBack(state, toAxisWith(bend), bend);
  return leavesAxis;
}

}  // namespace driftline
