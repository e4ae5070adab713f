#pragma once

#include "event/flood.hpp"
#include "portable/partition_point.hpp"
#include "portable/scalar.hpp"
#include "portable/span.hpp"

namespace driftline {

/// So many of a row's entries in succession are a crowd if they lie less than `span` apart in time.
struct CrowdSize {
  u32 entries;
  u32 span;
};

struct CrowdedRows {
  /// Runs are tried at steps of this share of their length, and a crowd is widened by as much to make up for it.
  static constexpr u32 stepsPerRun = 8;

  Span<const u32> time;  ///< rising within each row
  Span<const u32> rowStart;
  Span<const CrowdSize> sizes;
  u32 eventMask;  ///< the bits of a time that number its event in a batch

  /// Calls `visit(firstTime, lastTime)` for each of a row's crowds. No two overlap, and each event has those
  /// that it would have alone.
  template <class Visit>
  DL_FN void forEachCrowd(u32 row, Visit visit) const {
    const CrowdSize size = sizes[row];
    const u32 slack = size.span / stepsPerRun;
    bool isOpen = false;
    u32 first = 0;
    u32 last = 0;
    for (u32 at = rowStart[row]; at + size.entries <= rowStart[row + 1];) {
      const u32 start = time[at];
      const u32 end = time[at + size.entries - 1];
      const u32 eventStart = end & eventMask;
      if (start < eventStart) {
        at = partitionPoint(at, at + size.entries, [&](u32 entry) DL_LAMBDA { return time[entry] < eventStart; });
        continue;
      }
      at += size.entries / stepsPerRun;
      if (end - start >= size.span) continue;
      const u32 begin = start - min(start - eventStart, slack);
      if (isOpen && begin > last) visit(first, last);
      if (!isOpen || begin > last) first = begin;
      last = min(end, noIndex - slack) + slack;
      isOpen = true;
    }
    if (isOpen) visit(first, last);
  }
};

struct CountCrowds {
  CrowdedRows rows;
  Span<u32> counts;

  DL_FN void operator()(u32 row) const {
    u32 count = 0;
    rows.forEachCrowd(row, [&](u32 /*first*/, u32 /*last*/) DL_LAMBDA { ++count; });
    counts[row] = count;
  }
};

struct ListCrowds {
  CrowdedRows rows;
  Span<const u32> offsets;
  Span<Flood> floods;

  DL_FN void operator()(u32 row) const {
    u32 at = offsets[row];
    rows.forEachCrowd(row, [&](u32 first, u32 last) DL_LAMBDA { floods[at++] = {row, first, last, 0, 0}; });
  }
};

}  // namespace driftline
