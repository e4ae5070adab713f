// Finds the clusters near a place in a row. Distances count pads and time bins alike, in 1/64.
#pragma once

#include "event/cluster.hpp"
#include "portable/partition_point.hpp"
#include "portable/scalar.hpp"
#include "portable/span.hpp"
#include "stages/compress/row_geometry.hpp"

namespace driftline {

/// A crowded row costs no more than this many steps each way.
constexpr u32 mostScanned = 16;

struct RowSearch {
  Span<const Cluster> clusters;
  Span<const u32> rowStart;
  Span<const CodecRow> rows;

  /// Where the straight line between two clusters of a module crosses a row between them.
  DL_FN Cluster between(Cluster from, Cluster to, u32 row) const {
    const auto across = [&](Cluster end)
                            DL_LAMBDA { return i64{end.pad - rows[end.row].centre} * rows[end.row].padWidth; };
    const i64 share = 256 * (row - from.row) / asUnsigned(to.row - from.row);
    const i32 there = static_cast<i32>(across(from) + ((across(to) - across(from)) * share >> 8));
    Cluster place = from;
    place.row = static_cast<u16>(row);
    place.pad = static_cast<u16>(clamp(rows[row].centre + there / rows[row].padWidth, 0, 0xFFFF));
    place.time = static_cast<u32>(from.time + ((i64{to.time} - from.time) * share >> 8));
    return place;
  }

  /// Where a cluster at this place would be in canonical order.
  DL_FN u32 find(Cluster place) const {
    return partitionPoint(rowStart[place.row], rowStart[place.row + 1U],
                          [&](u32 other) DL_LAMBDA { return clusters[other].time < place.time; });
  }

  /// Calls `visit(index, squareDistance)` for the clusters within `reach`, which is below 2^15.
  template <class Visit>
  DL_FN void visitNear(Cluster place, u32 start, u32 reach, Visit visit) const {
    const auto look = [&](u32 at) DL_LAMBDA {
      if (at >= clusters.size()) return false;
      const Cluster other = clusters[at];
      const u32 time = max(other.time, place.time) - min(other.time, place.time);
      if (other.row != place.row || time > reach) return false;
      const u32 pad = min(asUnsigned(abs(other.pad - place.pad)), reach + 1);
      if (pad * pad + time * time <= reach * reach) visit(at, pad * pad + time * time);
      return true;
    };
    for (u32 step = 0; step < mostScanned && look(start + step);) ++step;
    for (u32 step = 0; step < mostScanned && look(start - step - 1);) ++step;
  }
};

}  // namespace driftline
