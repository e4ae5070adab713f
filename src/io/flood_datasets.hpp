#pragma once

#include <vector>

#include "event/flood.hpp"
#include "event/frame.hpp"
#include "io/hdf5_file.hpp"

namespace driftline {

/// /floods of a tracks file.
void writeFloods(Hdf5Writer& file, const Frame& frame, const std::vector<Flood>& floods);

}  // namespace driftline
