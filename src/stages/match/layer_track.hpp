// The one form in which tracks cross layers, whatever they were made from: a helix, and the time of its collision.
#pragma once

#include "physics/cylinders.hpp"
#include "physics/kalman.hpp"
#include "stages/match/surface.hpp"

namespace driftline {

/// How much later than its TPC track's own t0 a collision took place, in cm of drift.
struct Delay {
  f32 mean, variance;
};

/// The state always points outwards, and is carried inwards by negative lengths. Where the TPC gave z, z moves with
/// the delay, so a hit that measures either measures both.
struct LayerTrack {
  TrackState<f32> state;
  Delay delay;
  f32 zDelay, tDelay;  ///< covariances
};

DL_FN LayerTrack layerTrackFrom(TrackState<f32> state, f32 driftSign, Delay delay) {
  state.z += driftSign * delay.mean;
  state.zz += delay.variance;
  return {state, delay, driftSign * delay.variance, 0.F};
}

DL_FN f32 radiusOf(const TrackState<f32>& state) { return sqrt(square(state.x) + square(state.y)); }

/// The first surface that lies outside a state.
DL_FN u32 surfaceBeyond(const Surroundings& around, const TrackState<f32>& state) {
  const f32 radius = radiusOf(state);
  u32 surface = 0;
  while (surface < around.surfaces.size() && around.surfaces[surface].cylinder.radius <= radius) ++surface;
  return surface;
}

/// Where a helix leaves the inside of a cylinder; false if it never does.
DL_FN bool lengthToRadius(const TrackState<f32>& state, f32 curvature, f32 radius, f32& length) {
  // In w = 2 tan(angle / 2) / curvature the condition is a quadratic, which holds for straight tracks too.
  const f32 outwards = state.x * state.directionX + state.y * state.directionY;
  const f32 left = state.y * state.directionX - state.x * state.directionY;
  const f32 gap = square(radius) - square(state.x) - square(state.y);
  const f32 discriminant = square(outwards) + gap * (1.F + curvature * (left - 0.25F * curvature * gap));
  if (!(discriminant > square(0.02F * radius))) return false;
  const f32 divisor = outwards + sqrt(discriminant);
  if (!(divisor > 0.01F * radius)) return false;
  const f32 w = gap / divisor;
  const f32 tangent = 0.5F * curvature * w;
  const f32 t2 = square(tangent);
  length = t2 < 0.04F ? w * (1.F - t2 * (1.F / 3 - t2 * (0.2F - t2 * (1.F / 7)))) : w * angleOf(1.F, tangent) / tangent;
  return true;
}

struct IgnoreSteps {
  DL_FN void operator()(const TrackState<f32>& /*state*/, f32 /*length*/, f32 /*bend*/) const {}
};

/// Moves a particle of one mass.
struct Carrier {
  const Surroundings& around;
  f32 mass;

  DL_FN f32 inverseP2(const TrackState<f32>& state) const { return inverseMomentum2(state, around.nominalMomentum); }

  /// In the field `ahead` cm further on.
  DL_FN Cartesian<f32> fieldFor(const TrackState<f32>& state, f32 ahead) const {
    return around.field.at(state.x + ahead * state.directionX, state.y + ahead * state.directionY,
                           state.z + ahead * state.tanLambda);
  }

  DL_FN void step(LayerTrack& track, f32 length, const Cartesian<f32>& field) const {
    TrackState<f32>& state = track.state;
    const f32 bend = bendIn(field, state);
    const f32 angle = clamp(bend * state.qOverPt * length, -3.5F, 3.5F);
    advanceAlong(state, length, bend, angle, abs(angle) < 0.7F ? shortArcFactors(angle) : arcFactors(angle));
    if (!around.field.nodes.empty()) tiltIn(field, state, length);
    const f32 path = abs(length) * sqrt(1.F + square(state.tanLambda));
    addScattering(state, length, scatteringPerCm(around.medium, inverseP2(state), mass) * path);
    track.zDelay += length * track.tDelay;
  }

  /// Through the gas to a radius; false if the track turns back first. Calls `onStep(state, length, bend)` after each
  /// step, of which there are several only in a field map.
  template <class OnStep = IgnoreSteps>
  DL_FN bool moveTo(LayerTrack& track, f32 radius, OnStep onStep = {}) const {
    constexpr f32 longestStepInMap = 30.F;
    constexpr u32 mostSteps = 16;
    const TrackState<f32>& state = track.state;
    const bool hasMap = !around.field.nodes.empty();
    for (u32 steps = 1;; ++steps) {
      const f32 longest = hasMap && steps < mostSteps ? longestStepInMap : 1e9F;
      const Cartesian<f32> field =
          fieldFor(state, hasMap ? 0.5F * clamp(radius - radiusOf(state), -longest, longest) : 0.F);
      const f32 bend = bendIn(field, state);
      f32 whole = 0;
      if (!lengthToRadius(state, bend * state.qOverPt, radius, whole)) return false;
      const f32 length = clamp(whole, -longest, longest);
      step(track, length, field);
      onStep(state, length, bend);
      if (length == whole) return true;
    }
  }

  /// Through the material of the surface that the track is on.
  DL_FN void cross(LayerTrack& track, const Surface& surface, Side towards) const {
    crossCylinder(track.state, surface.cylinder, inverseP2(track.state), mass, towards == Side::outer ? 1.F : -1.F);
  }
};

}  // namespace driftline
