// Carries a track through the thin cylinders of material round the beam.
#pragma once

#include "physics/material.hpp"
#include "physics/propagation.hpp"

namespace driftline {

/// The length from a helix's closest approach to the z axis until it reaches `radius`; negative if it never does.
/// `left` is where the axis lies, seen from the track at that approach.
DL_FN f32 lengthFromAxisTo(f32 radius, f32 left, f32 curvature) {
  const f32 chord2 = (square(radius) - square(left)) / (1.F - curvature * left);
  const f32 sine2 = 0.25F * square(curvature) * chord2;
  if (!(chord2 > 0 && sine2 < 1)) return -1.F;
  return sine2 < 1e-6F ? sqrt(chord2) : 2.F * angleOf(sqrt(1.F - sine2), sqrt(sine2)) / abs(curvature);
}

/// Scattering and energy loss in a cylinder that the track has just reached. `timeArrow` is +1 if the track is being
/// carried the way that the particle flew, else -1.
DL_FN void crossCylinder(TrackState<f32>& state, const Cylinder& cylinder, f32 inverseP2, f32 mass, f32 timeArrow) {
  if (abs(state.z) > cylinder.halfLength || cylinder.xOverX0 <= 0) return;
  constexpr f32 gramsPerRadiationLength = 33.F;  // between silicon and carbon
  const f32 incidence = abs(state.x * state.directionX + state.y * state.directionY) / cylinder.radius;
  const f32 thickness = cylinder.xOverX0 * sqrt(1.F + square(state.tanLambda)) / max(incidence, 0.1F);
  const f32 highland = 0.0136F * max(1.F + 0.038F * logarithm(thickness), 0.3F);
  addScattering(state, 0.F, square(highland) * thickness * inverseP2 * (1.F + square(mass) * inverseP2));
  const f32 loss =
      state.qOverPt * min(momentumLossPerGram(inverseP2, mass) * gramsPerRadiationLength * thickness, 0.3F);
  state.qOverPt += timeArrow * loss;
  state.qq += square(0.3F * loss);
}

/// Carries a track that points outwards back to its closest approach to the z axis. False, and the state unchanged,
/// if that lies ahead of it.
DL_FN bool carryToBeam(const Conditions& conditions, TrackState<f32>& state, f32 inverseP2, f32 mass) {
  const auto bendHere = [&]() DL_LAMBDA { return bendIn(conditions.field.at(state.x, state.y, state.z), state); };
  const auto stepBack = [&](f32 length, f32 bend) DL_LAMBDA {
    advanceFar(state, length, bend);
    if (!conditions.field.nodes.empty()) tiltIn(conditions.field.at(state.x, state.y, state.z), state, length);
  };
  if (!(lengthToClosest(state, 0.F, 0.F, bendHere()) < 0)) return false;
  for (u32 index = conditions.cylinders.size(); index-- > 0;) {
    const Cylinder cylinder = conditions.cylinders[index];
    if (square(cylinder.radius) >= square(state.x) + square(state.y)) continue;
    const f32 bend = bendHere();
    const f32 toAxis = lengthToClosest(state, 0.F, 0.F, bend);
    TrackState<f32> closest = state;
    advanceFar(closest, toAxis, bend);
    const f32 fromAxis = lengthFromAxisTo(cylinder.radius, offsetOf(closest, 0.F, 0.F).left, bend * state.qOverPt);
    if (fromAxis < 0) break;
    stepBack(toAxis + fromAxis, bend);
    crossCylinder(state, cylinder, inverseP2, mass, -1.F);
  }
  const f32 bend = bendHere();
  stepBack(lengthToClosest(state, 0.F, 0.F, bend), bend);
  return true;
}

}  // namespace driftline
