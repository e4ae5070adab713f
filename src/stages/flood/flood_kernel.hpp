#pragma once

#include "event/flood.hpp"
#include "event/hit_grid.hpp"

namespace driftline {

/// A taken hit seeds nothing, and one that lies far beyond its row's end is on no road. Counts each flood's clusters.
struct HideFloodedHits {
  Span<const u32> time;
  Span<const u32> rowStart;
  Span<Flood> floods;
  Span<f32> u;
  Span<u8> marks;

  DL_FN void operator()(u32 item) const {
    const Flood flood = floods[item];
    const u32 end = rowStart[flood.row + 1];
    const u32 first =
        partitionPoint(rowStart[flood.row], end, [&](u32 hit) DL_LAMBDA { return time[hit] < flood.firstTime; });
    u32 hit = first;
    for (; hit < end && time[hit] <= flood.lastTime; ++hit) {
      u[hit] = hiddenU;
      marks[hit] |= markTaken;
    }
    floods[item].clusters = hit - first;
  }
};

}  // namespace driftline
