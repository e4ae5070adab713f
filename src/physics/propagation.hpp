// Carries a track state along its helix. Lengths are signed and measured in the xy plane.
#pragma once

#include "detector/geometry.hpp"
#include "detector/maps.hpp"
#include "event/track_state.hpp"

namespace driftline {

/// Curvature (1/cm, positive to the left) per q/pT (c/GeV) and tesla along z.
constexpr f32 bendPerTesla = -0.00299792458F;

/// The same helix, run through the other way.
template <class F>
DL_FN TrackState<F> reversed(TrackState<F> state) {
  state.directionX = -state.directionX;
  state.directionY = -state.directionY;
  state.tanLambda = -state.tanLambda;
  state.qOverPt = -state.qOverPt;
  state.dPhi = -state.dPhi;
  state.phiQ = -state.phiQ;
  state.zt = -state.zt;
  return state;
}

template <class F>
DL_FN void turnDirection(TrackState<F>& state, F cosine, F sine) {
  const F x = state.directionX * cosine - state.directionY * sine;
  const F y = state.directionY * cosine + state.directionX * sine;
  const F toUnit = 1.5F - 0.5F * (x * x + y * y);  // one Newton step, which keeps rounding from adding up
  state.directionX = x * toUnit;
  state.directionY = y * toUnit;
}

template <class F>
DL_FN void advanceAlong(TrackState<F>& state, F length, F bend, F angle, const ArcFactors<F>& arc) {
  const F ahead = length * arc.ahead;
  const F aside = length * arc.aside;
  const F cosine = 1.F - angle * arc.aside;
  state.x += state.directionX * ahead - state.directionY * aside;
  state.y += state.directionY * ahead + state.directionX * aside;
  state.z += state.tanLambda * length;
  turnDirection(state, cosine, angle * arc.ahead);

  // Neighbouring circles of one curvature oscillate about each other, hence the cosine and the focusing term.
  const F dFromQ = bend * length * length * (0.5F - angle * angle * (1.F / 24));
  const F phiFromD = -square(bend * state.qOverPt) * ahead;
  const F phiFromQ = bend * ahead;
  const F dWithD = cosine * state.dd + ahead * state.dPhi + dFromQ * state.dQ;
  const F dWithPhi = cosine * state.dPhi + ahead * state.phiPhi + dFromQ * state.phiQ;
  const F dWithQ = cosine * state.dQ + ahead * state.phiQ + dFromQ * state.qq;
  const F phiWithD = phiFromD * state.dd + cosine * state.dPhi + phiFromQ * state.dQ;
  const F phiWithPhi = phiFromD * state.dPhi + cosine * state.phiPhi + phiFromQ * state.phiQ;
  const F phiWithQ = phiFromD * state.dQ + cosine * state.phiQ + phiFromQ * state.qq;
  state.dd = cosine * dWithD + ahead * dWithPhi + dFromQ * dWithQ;
  state.dPhi = phiFromD * dWithD + cosine * dWithPhi + phiFromQ * dWithQ;
  state.phiPhi = phiFromD * phiWithD + cosine * phiWithPhi + phiFromQ * phiWithQ;
  state.dQ = dWithQ;
  state.phiQ = phiWithQ;

  const F zWithT = state.zt + length * state.tt;
  state.zz += length * (state.zt + zWithT);
  state.zt = zWithT;
}

/// `bend` is the curvature per q/pT. Exact while the track turns through less than a radian.
template <class F>
DL_FN void advance(TrackState<F>& state, F length, F bend) {
  const F angle = clamp(bend * state.qOverPt * length, F(-1.5F), F(1.5F));
  advanceAlong(state, length, bend, angle, shortArcFactors(angle));
}

/// Exact up to a half turn.
template <class F>
DL_FN void advanceFar(TrackState<F>& state, F length, F bend) {
  const F angle = clamp(bend * state.qOverPt * length, F(-3.5F), F(3.5F));
  advanceAlong(state, length, bend, angle, arcFactors(angle));
}

/// The curvature per q/pT that a track feels in the field `b`.
template <class F>
DL_FN F bendIn(const Cartesian<F>& b, const TrackState<F>& state) {
  return bendPerTesla * (b.z - state.tanLambda * (b.x * state.directionX + b.y * state.directionY));
}

/// A field across z also turns the track towards z, which changes pT at constant momentum.
template <class F>
DL_FN void tiltIn(const Cartesian<F>& b, TrackState<F>& state, F length) {
  const F tilt = bendPerTesla * state.qOverPt * length * (b.x * state.directionY - b.y * state.directionX);
  state.qOverPt += state.qOverPt * state.tanLambda * tilt;
  state.tanLambda += (1.F + square(state.tanLambda)) * tilt;
}

/// A point as the track sees it.
template <class F>
struct Offset {
  F ahead, left;
};

template <class F>
DL_FN Offset<F> offsetOf(const TrackState<F>& state, F x, F y) {
  const F dx = x - state.x;
  const F dy = y - state.y;
  return {dx * state.directionX + dy * state.directionY, dy * state.directionX - dx * state.directionY};
}

/// The length to the closest approach to a point near the track, less than a radian on.
template <class F>
DL_FN F lengthToNearby(const TrackState<F>& state, F x, F y, F bend) {
  const Offset<F> point = offsetOf(state, x, y);
  const F sine2 = min(square(bend * state.qOverPt * point.ahead), F(1.F));
  return point.ahead * (1.F + sine2 * (1.F / 6 + sine2 * 0.1F));
}

/// The length to the closest approach to any point: at most a half turn, either way.
template <class F>
DL_FN F lengthToClosest(const TrackState<F>& state, F x, F y, F bend) {
  const Offset<F> point = offsetOf(state, x, y);
  const F curvature = bend * state.qOverPt;
  const F safe = select(abs(curvature) < 1e-9F, F(1e-9F), curvature);
  return angleOf(1.F - safe * point.left, safe * point.ahead) / safe;
}

template <class F>
struct RowMeeting {
  F length;
  F cosine2;  ///< of the angle to the row's normal there; negative if the track turns back first
};

/// Where the track meets a row nearby, to second order in the length.
template <class F>
DL_FN RowMeeting<F> crossingOf(const TrackState<F>& state, const RowPlace<F>& row, F bend) {
  const RowBearing<F> bearing = bearingOf(row, state.x, state.y);
  const F approach = bearing.normalX * state.directionX + bearing.normalY * state.directionY;
  const F sideways = bearing.normalY * state.directionX - bearing.normalX * state.directionY;
  const F turning = row.curvature + bend * state.qOverPt * sideways;
  const F cosine2 = approach * approach - 2.F * bearing.beyond * turning;
  return {-2.F * bearing.beyond / (approach + timesSignOf(sqrt(max(cosine2, F(1e-4F))), approach)), cosine2};
}

}  // namespace driftline
