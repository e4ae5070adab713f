#include "io/input.hpp"

#include <filesystem>

#include "archive/archive.hpp"
#include "io/calibration/calibration.hpp"
#include "io/column_input.hpp"
#include "io/datasets/hdf5_reader.hpp"
#include "io/foreign_formats.hpp"
#include "io/table_frame.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace driftline {

Input readUncalibratedInput(const std::string& path, const FrameOverrides& overrides, ClusterColumns spare) {
  // A pipe can be read only once, and HDF5 needs to seek.
  if (std::error_code ignored; !std::filesystem::is_fifo(path, ignored)) {
    if (looksLikeArchive(readFirstBytes(path, 8))) {
      throw Error(path + ": is an archive; `driftline decompress` turns it into a frame");
    }
    if (isForeignInput(path)) return readForeignInput(path, overrides);
    if (isHdf5(path)) return readFrameOrColumns(Hdf5Reader(path), overrides, std::move(spare));
  }
  return frameFromTable(readTable(path), overrides);
}

void warnOfUnusedFieldMap(const DatasetReader& file, const Frame& frame, std::vector<std::string>& warnings) {
  if (frame.fieldMap || !file.has("/field_map")) return;
  warnings.push_back(file.path() + ": /field_map is not used, because --bz gives another field");
}

Input readInput(const std::string& path, const FrameOverrides& overrides) {
  Input input = readUncalibratedInput(path, overrides);
  calibrate(overrides.calibration, input.frame, input.warnings);
  return input;
}

}  // namespace driftline
