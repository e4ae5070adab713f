// Chains among the *loose* clusters, which are on none yet.
//
// Each loose cluster picks the neighbours before and after it that make the evenest triplet, and bids for both links
// with that triplet's cost. A link holds if it is the cheapest at both of its ends.
#pragma once

#include "event/cluster.hpp"
#include "portable/atomics.hpp"
#include "portable/partition_point.hpp"
#include "portable/scalar.hpp"
#include "portable/span.hpp"
#include "stages/compress/chain.hpp"
#include "stages/compress/row_geometry.hpp"

namespace driftline {

struct alignas(8) LoosePoint {
  u32 time;
  i16 across;  ///< 1/64 pitch from the module's axis
  u16 row;
};

struct MarkLoose {
  Span<const u32> links;
  Span<u8> isLoose;

  DL_FN void operator()(u32 cluster) const { isLoose[cluster] = links[cluster] == looseLink ? 1 : 0; }
};

struct GatherLoose {
  Span<const u32> loose;
  Span<const Cluster> clusters;
  Span<const CodecRow> rows;
  Span<LoosePoint> points;

  DL_FN void operator()(u32 item) const {
    const Cluster cluster = clusters[loose[item]];
    const CodecRow row = rows[cluster.row];
    const i32 across = (cluster.pad - row.centre) * row.padWidth >> 12;
    points[item] = {cluster.time, static_cast<i16>(clamp(across, -0x8000, 0x7FFF)), cluster.row};
  }
};

struct FindLooseRows {
  Span<const LoosePoint> points;
  Span<u32> rowStart;

  DL_FN void operator()(u32 row) const {
    rowStart[row] = partitionPoint(0, points.size(), [&](u32 at) DL_LAMBDA { return points[at].row < row; });
  }
};

/// For each loose cluster, the best bids for its two links: a cost above the distance to the other end.
struct LinkBids {
  static constexpr u32 distanceBits = 22;
  static constexpr u32 distanceMask = (1U << distanceBits) - 1;

  Span<u32> forward;
  Span<u32> backward;

  DL_FN void offer(u32 from, u32 to, i32 cost) const {
    if (to - from > distanceMask) return;
    const u32 bid = asUnsigned(cost) << distanceBits | (to - from);
    minGlobal(&forward[from], bid);
    minGlobal(&backward[to], bid);
  }

  DL_FN u32 after(u32 item) const {
    const u32 bid = forward[item];
    return bid != noIndex && backward[item + (bid & distanceMask)] == bid ? item + (bid & distanceMask) : noIndex;
  }

  DL_FN u32 before(u32 item) const {
    const u32 bid = backward[item];
    return bid != noIndex && forward[item - (bid & distanceMask)] == bid ? item - (bid & distanceMask) : noIndex;
  }
};

/// The candidates on one side of a cluster, and how far each is from it.
struct Neighbours {
  static constexpr u32 capacity = 6;

  u32 count = 0;
  u32 item[capacity + 1];
  i32 across[capacity + 1];
  i32 time[capacity + 1];

  DL_FN void addIf(bool wanted, u32 other, i32 acrossStep, i32 timeStep) {
    item[count] = other;
    across[count] = acrossStep;
    time[count] = timeStep;
    count = min(count + (wanted ? 1U : 0U), capacity);
  }
};

/// Of a triplet, from its two steps across the pads and its two in time.
DL_FN i32 curlCost(i32 y0, i32 y1, i32 t0, i32 t1) {
  return (abs(y1 - y0) * 24 + abs(t1 - t0) * 16 + abs(y0 + y1) * 2 + abs(t0 + t1) * 3 / 2) >> 4;
}

DL_FN void bidForBestTriplet(u32 middle, const Neighbours& before, const Neighbours& after, LinkBids bids) {
  // The two choices ride in the low bits of the cost.
  constexpr i32 limit = 210;
  i32 best = limit << 6;
  for (u32 i = 0; i < before.count; ++i) {
    for (u32 j = 0; j < after.count; ++j) {
      const i32 cost = curlCost(before.across[i], after.across[j], before.time[i], after.time[j]);
      best = min(best, cost << 6 | asSigned(i << 3U | j));
    }
  }
  if (best == limit << 6) return;
  bids.offer(before.item[best >> 3 & 7], middle, best >> 6);
  bids.offer(middle, after.item[best & 7], best >> 6);
}

/// Triplets in three rows. An item is a run of loose clusters, so that one search serves them all.
struct BidAcrossRows {
  static constexpr u32 maxScanned = 32;
  static constexpr u32 timeReach = 10 * unitsPerTimeBin;
  static constexpr i32 acrossReach = 4 * 64;

  Span<const LoosePoint> points;
  Span<const u32> rowStart;
  Span<const CodecRow> rows;
  u32 run;
  LinkBids bids;

  DL_FN void operator()(u32 item) const {
    u32 row = noIndex;
    u32 below = 0;
    u32 above = 0;
    for (u32 at = item * run; at < min((item + 1) * run, points.size()); ++at) {
      const LoosePoint point = points[at];
      if (point.row == 0 || rows[point.row].rowsAfter == 0 || rows[point.row - 1U].rowsAfter == 0) continue;
      const u32 earliest = max(point.time, timeReach) - timeReach;
      if (point.row != row) {
        row = point.row;
        const auto isEarly = [&](u32 other) DL_LAMBDA { return points[other].time < earliest; };
        below = partitionPoint(rowStart[row - 1], rowStart[row], isEarly);
        above = partitionPoint(rowStart[row + 1], rowStart[row + 2], isEarly);
      }
      Neighbours before;
      Neighbours after;
      collect(point, earliest, -1, below, rowStart[row], before);
      if (before.count == 0) continue;
      collect(point, earliest, 1, above, rowStart[row + 2], after);
      bidForBestTriplet(at, before, after, bids);
    }
  }

 private:
  DL_FN void collect(LoosePoint point, u32 earliest, i32 sign, u32& cursor, u32 end, Neighbours& found) const {
    while (cursor < end && points[cursor].time < earliest) ++cursor;
    for (u32 other = cursor; other < min(end, cursor + maxScanned); ++other) {
      const LoosePoint there = points[other];
      if (there.time - earliest > 2 * timeReach) break;
      const i32 across = there.across - point.across;
      found.addIf(abs(across) < acrossReach, other, sign * across, sign * asSigned(there.time - point.time));
    }
  }
};

/// Cuts the chains that the bids make wherever two links from different triplets meet unevenly, and keeps the pieces of
/// `shortest` clusters or more. Shorter ones cost more than their clusters alone.
struct AcceptLinks {
  LinkBids bids;
  Span<const LoosePoint> points;
  Span<const u32> loose;
  u32 shortest;
  Span<u32> links;

  DL_FN void operator()(u32 head) const {
    if (bids.after(head) == noIndex || bids.before(head) != noIndex) return;
    u32 first = head;
    u32 length = 1;
    u32 before = head;
    for (u32 at = head; at != noIndex;) {
      const u32 next = bids.after(at);
      if (next != noIndex && (length == 1 || isEven(points[before], points[at], points[next]))) {
        ++length;
      } else {
        if (length >= shortest) keep(first, length);
        first = next;
        length = 1;
      }
      before = at;
      at = next;
    }
  }

 private:
  DL_FN bool isEven(LoosePoint a, LoosePoint b, LoosePoint c) const {
    const i32 y0 = b.across - a.across, y1 = c.across - b.across;
    const i32 t0 = asSigned(b.time - a.time), t1 = asSigned(c.time - b.time);
    return curlCost(y0, y1, t0, t1) < 250;
  }

  DL_FN void keep(u32 at, u32 length) const {
    for (u32 role = firstHeadRole + curlChain; length > 0; --length, role = followerRole) {
      const u32 next = bids.after(at);
      links[loose[at]] = withRole(role, length == 1 ? noSuccessor : loose[next]);
      at = next;
    }
  }
};

}  // namespace driftline
