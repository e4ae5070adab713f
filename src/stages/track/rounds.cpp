#include "stages/track/rounds.hpp"

#include <array>
#include <cmath>

#include "portable/groups.hpp"

namespace driftline {
namespace {

constexpr u32 layersInBand = 7;
/// With more rows than this, they lie so close that every second one gives a better direction.
constexpr u32 manyRows = 100;

struct Band {
  f32 place;     ///< 0 for a module's innermost rows, 1 for its outermost
  f32 rowShare;  ///< of all rows, that a trail needs
};

constexpr std::array bands{Band{1.F, 0.4F}, Band{0.55F, 0.3F}, Band{0.15F, 0.17F}};

/// Appends `count` rows, each the partner of the next.
void addLayers(SeedLayers& layers, u32 firstRow, u32 count, u32 rowStep) {
  for (u32 at = 0; at < count; ++at) {
    layers.rows.push_back(firstRow + at * rowStep);
    layers.isBetween.push_back(at > 0 && at + 1 < count ? 1 : 0);
  }
}

SeedLayers layersOfBand(const GeometryTables& tables, f32 place) {
  SeedLayers layers;
  for (std::size_t module = 0; module + 1 < tables.firstRow.size(); ++module) {
    const u32 rows = tables.firstRow[module + 1] - tables.firstRow[module];
    const u32 step = rows > manyRows ? 2 : 1;
    const u32 count = min(layersInBand, rows);
    const auto skipped = static_cast<u32>(place * static_cast<f32>(rows - 1 - (count - 1) * step));
    addLayers(layers, tables.firstRow[module] + skipped, count, step);
  }
  return layers;
}

SeedLayers layersEverywhere(const GeometryTables& tables, bool sparse) {
  SeedLayers layers;
  for (std::size_t module = 0; module + 1 < tables.firstRow.size(); ++module) {
    const u32 rows = tables.firstRow[module + 1] - tables.firstRow[module];
    const u32 step = sparse && rows > manyRows ? 2 : 1;
    addLayers(layers, tables.firstRow[module], groupsOf(rows, step), step);
  }
  return layers;
}

}  // namespace

std::vector<Round> planRounds(const GeometryTables& tables, const TrackSettings& settings) {
  const auto hitsFor = [&](f32 rowShare) {
    const f32 hits = max(rowShare, settings.minRowShare) * static_cast<f32>(tables.rowsOnTrack);
    return max(fewestHits, static_cast<u32>(std::lround(hits)));
  };
  std::vector<Round> rounds;
  rounds.reserve(bands.size() + 2);
  for (const Band& band : bands) {
    rounds.push_back({.layers = layersOfBand(tables, band.place),
                      .maxSlopeAlongRow = 0.5F * settings.maxSlopeAlongRow,
                      .maxSlopeAlongDrift = 0.65F * settings.maxSlopeAlongDrift,
                      .minLinks = 2,
                      .minHits = hitsFor(band.rowShare)});
  }
  for (const bool sparse : {true, false}) {
    rounds.push_back({.layers = layersEverywhere(tables, sparse),
                      .maxSlopeAlongRow = settings.maxSlopeAlongRow * (sparse ? 0.7F : 1.F),
                      .maxSlopeAlongDrift = settings.maxSlopeAlongDrift * (sparse ? 0.7F : 1.F),
                      .minLinks = !sparse && tables.rowsOnTrack > manyRows ? 3U : 2U,
                      .minHits = hitsFor(sparse ? 0.1F : 0)});
  }
  return rounds;
}

}  // namespace driftline
