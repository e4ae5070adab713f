#pragma once

#include "event/cluster.hpp"
#include "portable/lanes.hpp"
#include "portable/partition_point.hpp"
#include "portable/thread_sort.hpp"

namespace driftline {

struct InputColumns {
  Span<const u32> firstRow;
  Span<const u8> sector, row;
  Span<const u16> pad;
  Span<const u32> time;
  Span<const u8> sigmaPad, sigmaTime;
  Span<const u16> qMax, qTot;
  Span<const u8> flags;
  Span<const Point> points;

  DL_FN u32 rowOf(u32 index) const { return firstRow[sector[index]] + row[index]; }
  DL_FN u64 rowAndTime(u32 index) const { return static_cast<u64>(rowOf(index)) << 32U | time[index]; }

  DL_FN Cluster at(u32 i) const {
    return {time[i], pad[i], static_cast<u16>(rowOf(i)), qMax[i], qTot[i], sigmaPad[i], sigmaTime[i], flags[i], 0};
  }

  /// Canonical order among clusters of one row and time.
  DL_FN bool before(u32 a, u32 b) const {
    const auto shape = [&](u32 i) DL_LAMBDA {
      return u64{pad[i]} << 48U | u64{sigmaPad[i]} << 40U | u64{sigmaTime[i]} << 32U | u64{qMax[i]} << 16U | qTot[i];
    };
    if (shape(a) != shape(b)) return shape(a) < shape(b);
    if (flags[a] != flags[b]) return flags[a] < flags[b];
    if (!points.empty()) {
      if (points[a].x != points[b].x) return points[a].x < points[b].x;
      if (points[a].y != points[b].y) return points[a].y < points[b].y;
      if (points[a].z != points[b].z) return points[a].z < points[b].z;
    }
    return a < b;
  }
};

/// Numbers the clusters as they come, and marks those whose row and time are out of order.
struct NumberClusters {
  InputColumns input;
  Span<u32> inputIndex;
  Span<u8> outOfOrder;

  DL_FN void operator()(u32 index) const {
    inputIndex[index] = index;
    outOfOrder[index] = index > 0 && input.rowAndTime(index) < input.rowAndTime(index - 1) ? 1 : 0;
  }
};

struct KeyClusters {
  InputColumns input;
  Span<u64> keys;

  DL_FN void operator()(u32 index) const { keys[index] = input.rowAndTime(index); }
};

struct GatherClusters {
  InputColumns input;
  Span<const u32> inputIndex;
  Span<Cluster> clusters;
  Span<u8> tiedWithNext;

  DL_FN void operator()(u32 index) const {
    const u32 from = inputIndex[index];
    clusters[index] = input.at(from);
    const bool last = index + 1 == clusters.size();
    tiedWithNext[index] = !last && input.rowAndTime(inputIndex[index + 1]) == input.rowAndTime(from) ? 1 : 0;
  }
};

/// The first of each run of clusters with one row and time sorts that run.
struct SortTiedClusters {
  InputColumns input;
  Span<const u8> tiedWithNext;
  Span<u32> inputIndex;
  Span<Cluster> clusters;

  DL_FN void operator()(u32 first) const {
    if (tiedWithNext[first] == 0 || (first > 0 && tiedWithNext[first - 1] != 0)) return;
    u32 last = first;
    while (tiedWithNext[last] != 0) ++last;
    sortByThread(&inputIndex[first], last - first + 1, [&](u32 a, u32 b) DL_LAMBDA { return input.before(a, b); });
    for (u32 index = first; index <= last; ++index) clusters[index] = input.at(inputIndex[index]);
  }
};

struct GatherPoints {
  Span<const Point> input;
  Span<const u32> inputIndex;
  Span<Point> points;

  DL_FN void operator()(u32 index) const { points[index] = input[inputIndex[index]]; }
};

struct FindRowStarts {
  Span<const Cluster> clusters;
  Span<u32> rowStart;

  DL_FN void operator()(u32 row) const {
    rowStart[row] = partitionPoint(0, clusters.size(), [&](u32 index) DL_LAMBDA { return clusters[index].row < row; });
  }
};

struct LookUpInputIndices {
  Span<const u32> hits;
  Span<const u32> inputIndex;
  Span<u32> found;

  DL_FN void operator()(u32 index) const {
    prefetch(inputIndex, hits[min(index + 32, hits.size() - 1)]);
    found[index] = inputIndex[hits[index]];
  }
};

}  // namespace driftline
