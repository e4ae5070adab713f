#include "detector/tracking_frame.hpp"

#include <algorithm>

namespace driftline {

TrackingFrame trackingFrame(const Detector& detector) {
  const Vector3 drift = detector.modules.front().drift;
  if (drift.x == 0 && drift.y == 0) return {};
  // The margin keeps rounding from deciding between equal components.
  const double largest = std::max({std::abs(drift.x), std::abs(drift.y), std::abs(drift.z)}) - 1e-9;
  Vector3 nearest{0, 0, 1};
  Vector3 next{1, 0, 0};
  while (std::abs(dot(drift, nearest)) < largest) {
    nearest = next;
    next = {next.z, next.x, next.y};
  }
  const Vector3 z = (dot(drift, nearest) > 0 ? 1 : -1) * drift;
  const Vector3 x = unit(next - dot(next, z) * z);
  return {x, cross(z, x), z};
}

Detector inTrackingFrame(Detector detector) {
  const TrackingFrame frame = trackingFrame(detector);
  if (frame.isIdentity()) return detector;
  for (Module& module : detector.modules) {
    module.origin = frame.fromGlobal(module.origin);
    module.acrossRows = frame.fromGlobal(module.acrossRows);
    module.drift = frame.fromGlobal(module.drift);
  }
  return detector;
}

}  // namespace driftline
