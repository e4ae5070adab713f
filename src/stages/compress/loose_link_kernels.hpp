// Chains among the *loose* clusters, which are on none yet.
//
// Each loose cluster picks the neighbours before and after it that make the evenest triplet, and bids for both links
// with that triplet's cost. A link holds if it is the cheapest at both of its ends.
#pragma once

#include "event/cluster.hpp"
#include "portable/atomics.hpp"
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

/// The first of `low` up to `high` for which `isBefore` is false.
template <class IsBefore>
DL_FN u32 firstNotBefore(u32 low, u32 high, IsBefore isBefore) {
  while (low < high) {
    const u32 middle = low + (high - low) / 2;
    const bool before = isBefore(middle);
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  return low;
}

struct FindLooseRows {
  Span<const LoosePoint> points;
  Span<u32> rowStart;

  DL_FN void operator()(u32 row) const {
    rowStart[row] = firstNotBefore(0, points.size(), [&](u32 at) DL_LAMBDA { return points[at].row < row; });
  }
};

/// For each loose cluster, the best bids for its two links: a cost above the distance to the other end.
struct LinkBids {
  static constexpr u32 distanceBits = 22;
  static constexpr u32 distanceMask = (1U << distanceBits) - 1;
  static constexpr i32 costLimit = 1023;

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

/// `costOf` takes the two steps across and the two in time.
template <class Cost>
DL_FN void bidForBestTriplet(u32 middle, const Neighbours& before, const Neighbours& after, i32 limit, Cost costOf,
                             LinkBids bids) {
  i32 best = limit << 6;
  for (u32 i = 0; i < before.count; ++i) {
    for (u32 j = 0; j < after.count; ++j) {
      const i32 cost = costOf(before.across[i], after.across[j], before.time[i], after.time[j]);
      best = min(best, cost << 6 | asSigned(i << 3U | j));
    }
  }
  if (best == limit << 6) return;
  bids.offer(before.item[best >> 3 & 7], middle, best >> 6);
  bids.offer(middle, after.item[best & 7], best >> 6);
}

/// Triplets in three rows. An item is a run of loose clusters, so that one search serves them all.
struct BidAcrossRows {
  static constexpr u32 run = 16;
  static constexpr u32 maxScanned = 32;

  Span<const LoosePoint> points;
  Span<const u32> rowStart;
  Span<const CodecRow> rows;
  LinkBids bids;

  DL_FN void operator()(u32 item) const {
    u32 row = noIndex;
    u32 below = 0;
    u32 above = 0;
    for (u32 at = item * run; at < min((item + 1) * run, points.size()); ++at) {
      const LoosePoint point = points[at];
      if (point.row == 0 || rows[point.row].rowsAfter == 0 || rows[point.row - 1U].rowsAfter == 0) continue;
      const u32 earliest = max(point.time, 640U) - 640U;
      if (point.row != row) {
        row = point.row;
        const auto isEarly = [&](u32 other) DL_LAMBDA { return points[other].time < earliest; };
        below = firstNotBefore(rowStart[row - 1], rowStart[row], isEarly);
        above = firstNotBefore(rowStart[row + 1], rowStart[row + 2], isEarly);
      }
      Neighbours before;
      Neighbours after;
      collect(point, earliest, -1, below, rowStart[row], before);
      collect(point, earliest, 1, above, rowStart[row + 2], after);
      const auto costOf = [](i32 y0, i32 y1, i32 t0, i32 t1) DL_LAMBDA {
        return (abs(y1 - y0) * 20 + abs(t1 - t0) * 16 + abs(y0 + y1) * 1 + abs(t0 + t1) * 1 / 2) >> 4;
      };
      bidForBestTriplet(at, before, after, 200, costOf, bids);
    }
  }

 private:
  DL_FN void collect(LoosePoint point, u32 earliest, i32 sign, u32& cursor, u32 end, Neighbours& found) const {
    while (cursor < end && points[cursor].time < earliest) ++cursor;
    for (u32 other = cursor; other < min(end, cursor + maxScanned); ++other) {
      const LoosePoint there = points[other];
      if (there.time - earliest > 2 * 640U) break;
      const i32 across = there.across - point.across;
      found.addIf(abs(across) < 256, other, sign * across, sign * asSigned(there.time - point.time));
    }
  }
};

/// Triplets in one row, at one place and evenly spaced in time.
struct BidAlongDrift {
  Span<const LoosePoint> points;
  Span<const u32> rowStart;
  LinkBids bids;

  DL_FN void operator()(u32 at) const {
    const LoosePoint point = points[at];
    Neighbours before;
    Neighbours after;
    const auto consider = [&](u32 other, i32 sign, Neighbours& found) DL_LAMBDA {
      const LoosePoint there = points[other];
      const i32 across = there.across - point.across;
      const u32 time = asUnsigned(sign) * (there.time - point.time);
      found.addIf(abs(across) < 64 && time < 8000U, other, sign * across, asSigned(time));
    };
    for (u32 step = 1; step <= min(at - rowStart[point.row], 24U); ++step) consider(at - step, -1, before);
    if (before.count == 0) return;
    for (u32 step = 1; step <= min(rowStart[point.row + 1U] - at - 1, 24U); ++step) consider(at + step, 1, after);
    const auto costOf = [](i32 y0, i32 y1, i32 t0, i32 t1) DL_LAMBDA {
      return ((abs(y0) + abs(y1)) * 24 + abs(t1 - t0) * 8 + ((t0 + t1) * 4 >> 4)) >> 4;
    };
    bidForBestTriplet(at, before, after, 300, costOf, bids);
  }
};

/// Keeps chains of `shortest` clusters or more. Shorter ones cost more than their clusters alone.
struct AcceptLinks {
  LinkBids bids;
  Span<const u32> loose;
  u32 kind;
  u32 shortest;
  Span<u32> links;

  DL_FN void operator()(u32 head) const {
    if (bids.after(head) == noIndex || bids.before(head) != noIndex) return;
    u32 length = 0;
    for (u32 at = head; at != noIndex && length < shortest; at = bids.after(at)) ++length;
    if (length < shortest) return;
    for (u32 at = head, role = firstHeadRole + kind; at != noIndex; role = followerRole) {
      const u32 next = bids.after(at);
      links[loose[at]] = withRole(role, next == noIndex ? noSuccessor : loose[next]);
      at = next;
    }
  }
};

}  // namespace driftline
