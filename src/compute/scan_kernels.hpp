// The scan of a back end that has none of its own: sum each tile, scan the sums, then scan each tile from its sum.
#pragma once

#include "portable/atomics.hpp"
#include "portable/block.hpp"
#include "portable/groups.hpp"
#include "portable/scalar.hpp"
#include "portable/span.hpp"

namespace driftline {

constexpr u32 scanGroupSize = 16;
constexpr u32 scanTileSize = 64 * scanGroupSize;

DL_FN Span<u32> scanPart(Span<u32> values, u32 part, u32 size) {
  return values.slice(part * size, min(size, values.size() - part * size));
}

DL_FN u32 sumByThread(Span<const u32> values) {
  u32 sum = 0;
  for (u32 i = 0; i < values.size(); ++i) sum += values[i];
  return sum;
}

DL_FN void scanByThread(Span<u32> values, u32 sum) {
  for (u32 i = 0; i < values.size(); ++i) {
    const u32 value = values[i];
    values[i] = sum;
    sum += value;
  }
}

struct SumScanTiles {
  Span<u32> values;
  Span<u32> sums;

  struct Shared {
    u32 sum;
  };

  DL_FN void run(Block block, Shared& shared, u32 item) const {
    const Span<u32> tile = scanPart(values, item, scanTileSize);
    block.once([&]() DL_LAMBDA { shared.sum = 0; });
    block.each(groupsOf(tile.size(), scanGroupSize),
               [&](u32 group) DL_LAMBDA { addShared(&shared.sum, sumByThread(scanPart(tile, group, scanGroupSize))); });
    block.once([&]() DL_LAMBDA { sums[item] = shared.sum; });
  }
};

struct ScanTiles {
  Span<const u32> sumsBefore;  ///< empty if there is one tile
  Span<u32> values;

  struct Shared {
    u32 sums[scanTileSize / scanGroupSize];
  };

  DL_FN void run(Block block, Shared& shared, u32 item) const {
    const Span<u32> tile = scanPart(values, item, scanTileSize);
    const Span<u32> sums(&shared.sums[0], groupsOf(tile.size(), scanGroupSize));
    block.each(sums.size(),
               [&](u32 group) DL_LAMBDA { sums[group] = sumByThread(scanPart(tile, group, scanGroupSize)); });
    block.once([&]() DL_LAMBDA { scanByThread(sums, sumsBefore.empty() ? 0 : sumsBefore[item]); });
    block.each(sums.size(),
               [&](u32 group) DL_LAMBDA { scanByThread(scanPart(tile, group, scanGroupSize), sums[group]); });
  }
};

}  // namespace driftline
