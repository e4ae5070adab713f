#include "io/placement_datasets.hpp"

#include "detector/tracking_frame.hpp"

namespace driftline {

GlobalPlacements placementsOf(const Detector& detector, const std::vector<Track>& tracks) {
  const TrackingFrame frame = trackingFrame(detector);
  GlobalPlacements placements;
  placements.position.reserve(3 * tracks.size());
  placements.direction.reserve(3 * tracks.size());
  for (const Track& track : tracks) {
    const PlaneState& state = track.inner;
    const Vector3 normal{std::cos(double{state.alpha}), std::sin(double{state.alpha}), 0};
    const auto append = [&](std::vector<f32>& values, Vector3 local) {
      const Vector3 v =
          frame.toGlobal({local.x * normal.x - local.y * normal.y, local.x * normal.y + local.y * normal.x, local.z});
      values.insert(values.end(), {static_cast<f32>(v.x), static_cast<f32>(v.y), static_cast<f32>(v.z)});
    };
    const double sine = state.sinPhi;
    append(placements.position, {state.x, state.y, state.z});
    append(placements.direction, unit({std::sqrt(1 - sine * sine), sine, state.tanLambda}));
  }
  return placements;
}

void writePlacements(DatasetWriter& file, const Detector& detector, const std::vector<Track>& tracks) {
  const TrackingFrame frame = trackingFrame(detector);
  std::vector<double> axes;
  for (const Vector3 axis : {frame.x, frame.y, frame.z}) {
    axes.insert(axes.end(), {axis.x + 0.0, axis.y + 0.0, axis.z + 0.0});  // the sums turn -0 into 0
  }
  file.setAttribute("tracking_frame", axes, {3, 3});
  const GlobalPlacements placements = placementsOf(detector, tracks);
  file.write("/tracks/position", placements.position, {tracks.size(), 3});
  file.write("/tracks/direction", placements.direction, {tracks.size(), 3});
  if (detector.calibration.record.empty()) return;
  file.writeText("/calibration/tables", detector.calibration.record);
  file.writeText("/calibration/nominal_detector", detector.toml);
}

}  // namespace driftline
