// Which calibration tables to read.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace driftline {

/// Empty where there is none.
struct CalibrationPaths {
  std::string channelMap, pedestals, gains, timeOffsets, deadPads;
  std::string drift, alignment, distortions, clusterErrors, betheBloch;
  /// Some came from a folder, which may serve digits and clusters alike: those that do not apply are then no error.
  bool fromFolder = false;

  std::vector<std::string> all() const;
};

struct CalibrationTable {
  std::string_view name;  ///< its file in a folder is NAME.csv, and its option is --NAME with hyphens
  std::string CalibrationPaths::*path;
  std::string_view help;
};

std::span<const CalibrationTable> calibrationTables();

/// Fills the paths that are empty with the tables in `folder`, unless that is empty. Throws if the folder is missing or
/// holds no table, and warns of files that look like misnamed ones.
CalibrationPaths withFolder(CalibrationPaths paths, const std::string& folder, std::vector<std::string>& warnings);

}  // namespace driftline
