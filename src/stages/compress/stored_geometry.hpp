#pragma once

#include <span>
#include <vector>

#include "detector/detector.hpp"
#include "stages/compress/row_geometry.hpp"

namespace driftline {

std::vector<u8> storeGeometry(const Detector& detector);

/// All rows, module by module. Throws unless every number is within its limits.
std::vector<CodecRow> expandGeometry(std::span<const u8> stored);

}  // namespace driftline
