// Whatever `reco` can read: a frame file, or a table of points or clusters.
#pragma once

#include <string>
#include <vector>

#include "event/frame.hpp"
#include "io/frame_file.hpp"

namespace driftline {

struct Input {
  Frame frame;
  u64 strayPoints = 0;          ///< a table's points that belong to no row, and so are not in the frame
  std::vector<u32> tableRow;    ///< for points: each cluster's data row
  std::vector<u32> eventOfRow;  ///< if there are stray points: each data row's index into the frame's events
  double largestMove = 0;       ///< cm, from a point to the place that its cluster's pad and time stand for
  std::vector<std::string> warnings;
  std::vector<std::string_view> groups;  ///< of a frame file, whether they were read or not
  std::string archivedCalibration;       ///< of an archive: what it says of the maps and tables that made it
};

void warnOfUnusedFieldMap(const DatasetReader& file, const Frame& frame, std::vector<std::string>& warnings);

/// The file's content says which kind it is, not its name.
Input readInput(const std::string& path, const FrameOverrides& overrides);

/// The same, but of the calibration it uses only the channel map. The memory of `spare` is reused.
Input readUncalibratedInput(const std::string& path, const FrameOverrides& overrides, ClusterColumns spare = {});

}  // namespace driftline
