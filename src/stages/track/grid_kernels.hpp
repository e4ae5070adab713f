// Fills the grid of all hits, and the grid of those that are still free on the rows that seed.
#pragma once

#include "event/cluster.hpp"
#include "portable/atomics.hpp"
#include "stages/track/hit_grid.hpp"

namespace driftline {

struct FindTimeSpan {
  Span<const Cluster> clusters;
  Span<const u32> rowStart;
  Span<u32> span;  ///< the complement of the earliest time, and the latest; both start at 0

  DL_FN void operator()(u32 row) const {
    if (rowStart[row] == rowStart[row + 1]) return;
    maxGlobal(&span[0], ~clusters[rowStart[row]].time);
    maxGlobal(&span[1], clusters[rowStart[row + 1] - 1].time);
  }
};

struct PlaceHits {
  Geometry geometry;
  Span<const Cluster> clusters;
  Span<const Point> points;
  Span<f32> u;
  Span<u32> time;
  Span<u8> marks;

  DL_FN void operator()(u32 hit) const {
    const Cluster cluster = clusters[hit];
    const RowPlace<f32>& row = geometry.places[cluster.row];
    u[hit] = points.empty() ? row.firstU + row.padStep * toFloat(cluster.pad) * (1.F / unitsPerPad)
                            : alongRow(geometry, row, points[hit].x, points[hit].y);
    time[hit] = cluster.time;
    marks[hit] = cluster.flags & (flagSplitPad | flagSplitTime | flagEdge | flagSingle);
  }
};

/// An item is a run of one row's cells: one search, then a walk.
struct FindCellStarts {
  static constexpr u32 cellsPerItem = 16;

  HitGrid grid;
  Span<const u32> rowStart;
  u32 itemsPerRow;
  Span<u32> cellStart;

  DL_FN void operator()(u32 item) const {
    const u32 row = item / itemsPerRow;
    const u32 firstCell = (item - row * itemsPerRow) * cellsPerItem;
    const u32 end = rowStart[row + 1];
    u32 hit =
        partitionPoint(rowStart[row], end, [&](u32 at) DL_LAMBDA { return grid.cellAt(grid.time[at]) < firstCell; });
    for (u32 cell = firstCell; cell < min(firstCell + cellsPerItem, grid.cellsPerRow); ++cell) {
      while (hit < end && grid.cellAt(grid.time[hit]) < cell) ++hit;
      cellStart[row * grid.cellsPerRow + cell] = hit;
    }
    if (item == 0) cellStart[cellStart.size() - 1] = rowStart[rowStart.size() - 1];
  }
};

/// A row that seeds in this round. The grid of free hits has one row for each layer.
struct SeedLayer {
  u32 row;
  u32 below, above;  ///< layers, or noIndex
};

/// Which hits of the whole grid a cell of the free grid covers.
struct FreeCells {
  HitGrid all;
  Span<const u8> marks;
  Span<const SeedLayer> layers;
  u32 cellsPerLayer;
  u32 widening;  ///< a free cell is 2^widening cells of the whole grid

  DL_FN HitRange covered(u32 cell) const {
    const u32 layer = cell / cellsPerLayer;
    const u32 first = (cell - layer * cellsPerLayer) << widening;
    const u32 base = layers[layer].row * all.cellsPerRow;
    return {all.cellStart[base + first], all.cellStart[base + min(first + (1U << widening), all.cellsPerRow)]};
  }
};

struct CountFreeHits {
  FreeCells cells;
  Span<u32> counts;  ///< for each cell, and a last 0

  DL_FN void operator()(u32 cell) const {
    u32 count = 0;
    if (cell + 1 < counts.size()) {
      const HitRange range = cells.covered(cell);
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
