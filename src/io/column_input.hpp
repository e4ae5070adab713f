// A table whose columns are datasets at the root of an HDF5 file, or a caller's arrays.
#pragma once

#include "io/hdf5_file.hpp"
#include "io/input.hpp"

namespace driftline {

/// Whether it has no attribute `format`, and all that points, clusters or digits need, in our spelling.
bool isColumnTable(const Hdf5Reader& file);

/// As from a CSV file with these columns. /detector and a frame's attributes may stand in for the overrides.
Input readColumnTable(const Hdf5Reader& file, FrameOverrides overrides);

/// Not calibrated. Whatever has the attribute `format` is read as a frame.
Input readFrameOrColumns(const Hdf5Reader& file, const FrameOverrides& overrides);

}  // namespace driftline
