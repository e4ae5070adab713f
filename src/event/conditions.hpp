// Everything about the detector and the run that kernels need.
#pragma once

#include "detector/geometry.hpp"
#include "detector/maps.hpp"

namespace driftline {

/// What sets the errors of clusters, and how the gas disturbs tracks.
struct Medium {
  f32 diffusionT2, diffusionL2;  ///< variance per cm of drift
  f32 padResponse2;
  f32 pulseWidth2;  ///< variance of the shaper's pulse, in cm of drift
  f32 binLength;    ///< cm of drift in a time bin
  f32 primaryPerCm;
  f32 radiationLength;
  f32 density;
};

struct Conditions {
  Geometry geometry;
  Medium medium;
  Field field;
  Distortion distortion;
  u32 continuous;
  u32 triggerTime;  ///< in ticks: the time of a cluster that has not drifted, if t0 is 0
};

}  // namespace driftline
