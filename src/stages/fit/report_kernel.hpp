// From the fit's own terms to those of the tracks file.
#pragma once

#include "event/track.hpp"
#include "physics/propagation.hpp"
#include "physics/timing.hpp"

namespace driftline {

/// The state on the plane through its own point whose normal is given. The track must run towards that normal.
DL_FN PlaneState onPlane(const TrackState<f32>& state, f32 normalX, f32 normalY, f32 bend) {
  const f32 cosine = max(normalX * state.directionX + normalY * state.directionY, 0.01F);
  const f32 sine = clamp(normalX * state.directionY - normalY * state.directionX, -0.99995F, 0.99995F);
  // A track that lies d to the left meets the plane after another d * tan(phi) of path.
  const f32 yFromD = 1.F / cosine;
  const f32 zFromD = state.tanLambda * sine * yFromD;
  const f32 sineFromD = bend * state.qOverPt * sine;
  const f32 dWithSine = sineFromD * state.dd + cosine * state.dPhi;
  const f32 phiWithSine = sineFromD * state.dPhi + cosine * state.phiPhi;
  return {angleOf(normalX, normalY),
          normalX * state.x + normalY * state.y,
          normalX * state.y - normalY * state.x,
          state.z,
          sine,
          state.tanLambda,
          state.qOverPt,
          {square(yFromD) * state.dd, yFromD * zFromD * state.dd, state.zz + square(zFromD) * state.dd,
           yFromD * dWithSine, zFromD * dWithSine, sineFromD * dWithSine + cosine * phiWithSine, 0.F, state.zt, 0.F,
           state.tt, yFromD * state.dQ, zFromD * state.dQ, sineFromD * state.dQ + cosine * state.phiQ, 0.F, state.qq}};
}

struct ReportTracks {
  Conditions conditions;
  Span<const Cluster> clusters;
  HitListsView lists;
  Span<const TrackEstimate> estimates;
  Span<const f32> dedx;
  Span<Track> tracks;

  DL_FN void operator()(u32 item) const {
    const Geometry& geometry = conditions.geometry;
    const TrackEstimate& estimate = estimates[item];
    const TrackEnds ends = endsOf(geometry, clusters, lists, item);
    const RowPlace<f32>& row = geometry.places[ends.inner.row];
    const TrackState<f32>& inner = estimate.inner;
    const i64 t0 = unwrappedTime(estimate.timeZero, ends.inner) - asSigned(conditions.triggerTime);
    Track track{};
    track.inner =
        onPlane(inner, row.normalX, row.normalY, bendIn(conditions.field.at(inner.x, inner.y, inner.z), inner));
    track.t0 = conditions.continuous != 0 ? static_cast<f32>(t0) * (1.F / unitsPerTimeBin) : 0.F;
    track.chi2 = estimate.chi2;
    track.dedx = dedx[item];
    track.leg = estimate.leg;
    tracks[item] = track;
  }
};

}  // namespace driftline
