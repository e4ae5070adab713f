// /layer_hits of a frame file.
#pragma once

#include "event/frame.hpp"
#include "io/hdf5_file.hpp"

namespace driftline {

/// Checks them against the detector. Empty if the file has none.
LayerHitColumns readLayerHits(const Hdf5Reader& file, const Detector& detector);

void writeLayerHits(Hdf5Writer& file, const LayerHitColumns& hits);

}  // namespace driftline
