#pragma once

#include "event/cluster.hpp"
#include "event/hit_grid.hpp"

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
    marks[hit] = cluster.flags & (markShared - 1);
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

}  // namespace driftline
