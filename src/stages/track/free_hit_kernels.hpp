// Fills a grid of the hits that are still free on the rows that seed in a round, its *layers*.
#pragma once

#include "event/hit_grid.hpp"

namespace driftline {

/// Which hits of the whole grid a cell of the free grid covers.
struct FreeCells {
  HitGrid all;
  Span<const u8> marks;
  Span<const u32> rowOfLayer;
  u32 cellsPerLayer;
  u32 widening;  ///< a free cell is 2^widening cells of the whole grid

  DL_FN HitRange<f32> covered(u32 cell) const {
    const u32 layer = cell / cellsPerLayer;
    const u32 first = (cell - layer * cellsPerLayer) << widening;
    const u32 base = rowOfLayer[layer] * all.cellsPerRow;
    return {all.cellStart[base + first], all.cellStart[base + min(first + (1U << widening), all.cellsPerRow)]};
  }
};

struct CountFreeHits {
  FreeCells cells;
  Span<u32> counts;  ///< for each cell, and a last 0

  DL_FN void operator()(u32 cell) const {
    u32 count = 0;
    if (cell + 1 < counts.size()) {
      const HitRange<f32> range = cells.covered(cell);
      for (u32 hit = range.first; hit < range.end; ++hit) count += cells.marks[hit] < markTaken ? 1 : 0;
    }
    counts[cell] = count;
  }
};

struct CopyFreeHits {
  FreeCells cells;
  Span<const u32> cellStart;
  Span<f32> u;
  Span<u32> time;
  Span<u16> layer;

  DL_FN void operator()(u32 cell) const {
    u32 to = cellStart[cell];
    const u32 end = cellStart[cell + 1];
    if (to == end) return;
    for (u32 hit = cells.covered(cell).first; to < end; ++hit) {
      // Written regardless and kept by moving on, which spares the CPU a branch that it cannot predict.
      u[to] = cells.all.u[hit];
      time[to] = cells.all.time[hit];
      layer[to] = static_cast<u16>(cell / cells.cellsPerLayer);
      to += cells.marks[hit] < markTaken ? 1 : 0;
    }
  }
};

}  // namespace driftline
