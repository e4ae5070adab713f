// A frame file's /field_map and /distortion_map.
#pragma once

#include "event/frame.hpp"
#include "io/hdf5_file.hpp"

namespace driftline {

FieldMap readFieldMap(const Hdf5Reader& file);
DistortionMap readDistortionMap(const Hdf5Reader& file);
void writeFieldMap(Hdf5Writer& file, const FieldMap& map);
void writeDistortionMap(Hdf5Writer& file, const DistortionMap& map);

}  // namespace driftline
