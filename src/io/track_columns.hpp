// The one list of the columns of /tracks that come from Track.
#pragma once

#include "event/track.hpp"

namespace driftline {

/// Calls `column(name, member)` for each, with a reference into `track`. A member is a number or an array of numbers.
template <class SomeTrack, class Visit>
void forEachTrackColumn(SomeTrack& track, const Visit& column) {
  column("alpha", track.inner.alpha);
  column("x", track.inner.x);
  column("y", track.inner.y);
  column("z", track.inner.z);
  column("sin_phi", track.inner.sinPhi);
  column("tan_lambda", track.inner.tanLambda);
  column("q_over_pt", track.inner.qOverPt);
  column("cov", track.inner.covariance);
  column("t0", track.t0);
  column("chi2", track.chi2);
  column("dedx", track.dedx);
  column("leg", track.leg);
}

}  // namespace driftline
