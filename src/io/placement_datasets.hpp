// What a tracks file needs so that its tracks and clusters can be placed in the user's global frame.
#pragma once

#include <vector>

#include "detector/detector.hpp"
#include "event/track.hpp"
#include "io/datasets/dataset_writer.hpp"

namespace driftline {

/// Three values for each track, at its first cluster and in the global frame.
struct GlobalPlacements {
  std::vector<f32> position, direction;
};

GlobalPlacements placementsOf(const Detector& detector, const std::vector<Track>& tracks);

/// The attribute `tracking_frame`, /tracks/position, /tracks/direction and /calibration.
void writePlacements(DatasetWriter& file, const Detector& detector, const std::vector<Track>& tracks);

}  // namespace driftline
