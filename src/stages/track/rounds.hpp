// The plan of the search. Early rounds seed on one narrow band of rows each and keep long tracks alone, so that a
// particle is followed about once and later rounds see few free hits. The last ones seed everywhere.
#pragma once

#include <vector>

#include "detector/geometry_tables.hpp"
#include "stages/track/track_settings.hpp"

namespace driftline {

/// The rows that seed. Within a module, each is the partner of the next.
struct SeedLayers {
  std::vector<u32> rows;
  std::vector<u8> isBetween;  ///< two partners
};

struct Round {
  SeedLayers layers;
  f32 maxSlopeAlongRow;
  f32 maxSlopeAlongDrift;
  u32 minLinks;  ///< mutual links in a chain; it has three hits more
  u32 minHits;   ///< on a trail
};

std::vector<Round> planRounds(const GeometryTables& tables, const TrackSettings& settings);

}  // namespace driftline
