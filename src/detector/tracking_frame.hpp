// The frame in which tracks are found and fitted: the global one, turned so that electrons drift along z.
#pragma once

#include "detector/vector3.hpp"

namespace driftline {

struct TrackingFrame {
  Vector3 x{1, 0, 0}, y{0, 1, 0}, z{0, 0, 1};  ///< its axes, in the global frame

  Vector3 fromGlobal(Vector3 v) const { return {dot(v, x), dot(v, y), dot(v, z)}; }
  Vector3 toGlobal(Vector3 v) const { return v.x * x + v.y * y + v.z * z; }
  bool isIdentity() const { return z.x == 0 && z.y == 0; }
};

/// z is the drift axis, pointing so that its largest global component is positive. x is as near as can be to the global
/// axis that follows that component's, in the cycle x, y, z.
TrackingFrame trackingFrame(const Detector& detector);

/// The same detector with its modules' poses given in the tracking frame.
Detector inTrackingFrame(Detector detector);

}  // namespace driftline
