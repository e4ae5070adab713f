// The one list of the columns of /tracks that come from Track.
#pragma once

#include <string>

#include "event/track.hpp"

namespace driftline {

/// Calls `column(name, member)` for each, with a reference into `track`. A member is a number or an array of numbers.
template <class SomeTrack, class Visit>
void forEachTrackColumn(SomeTrack& track, const Visit& column) {
  const auto state = [&](const std::string& prefix, auto& plane) {
    column(prefix + "alpha", plane.alpha);
    column(prefix + "x", plane.x);
    column(prefix + "y", plane.y);
    column(prefix + "z", plane.z);
    column(prefix + "sin_phi", plane.sinPhi);
    column(prefix + "tan_lambda", plane.tanLambda);
    column(prefix + "q_over_pt", plane.qOverPt);
    column(prefix + "cov", plane.covariance);
  };
  state("", track.inner);
  state("outer_", track.outer);
  state("beam_", track.beam);
  column("t0", track.t0);
  column("t0_error", track.t0Error);
  column("t0_earliest", track.t0Earliest);
  column("t0_latest", track.t0Latest);
  column("collision", track.collision);
  column("chi2", track.chi2);
  column("ndf", track.degreesOfFreedom);
  column("dedx", track.ionisation.dedx);
  column("n_sigma", track.ionisation.sigmas);
  column("status", track.status);
  column("leg", track.leg);
  column("previous_leg", track.previousLeg);
}

}  // namespace driftline
