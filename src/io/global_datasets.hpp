// /global and /vertices of a tracks file; docs/matching.md gives their layout.
#pragma once

#include "event/global_tracks.hpp"
#include "io/hdf5_file.hpp"

namespace driftline {

void writeGlobalTracks(Hdf5Writer& file, const GlobalTracks& matches, std::size_t layers);

}  // namespace driftline
