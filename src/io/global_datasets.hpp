// /global and /vertices of a tracks file; docs/matching.md gives their layout.
#pragma once

#include "event/global_tracks.hpp"
#include "io/datasets/dataset_writer.hpp"

namespace driftline {

void writeGlobalTracks(DatasetWriter& file, const GlobalTracks& matches, std::size_t layers);

}  // namespace driftline
