// Removes outliers, and tracks whose fit has failed.
#pragma once

#include "stages/fit/fit_kernels.hpp"

namespace driftline {

struct JudgeFits {
  Span<const TrackEstimate> estimates;
  u32 minHits;
  Span<u8> good;

  DL_FN void operator()(u32 item) const {
    const TrackEstimate& estimate = estimates[item];
    good[item] =
        estimate.fittedHits >= minHits && isSound(estimate.inner) && isSound(estimate.outer) && isFinite(estimate.chi2)
            ? 1
            : 0;
  }
};

struct CountFittedHits {
  Span<const TrackEstimate> estimates;
  Span<const u32> good;
  Span<u32> counts;  ///< for each good track, and a last 0

  DL_FN void operator()(u32 item) const { counts[item] = item < good.size() ? estimates[good[item]].fittedHits : 0; }
};

/// Copies the good tracks without their outliers.
struct KeepFitted {
  HitListsView lists;
  Span<const TrackEstimate> estimates;
  Span<const u32> verdicts;
  Span<const u32> good;
  Span<const u32> keptOffset;
  Span<u32> keptHits;
  Span<TrackEstimate> keptEstimates;
  Span<ChargeMeasurement> charges;
  HitMarks marks;
  Span<u32> swapCount;

  DL_FN void operator()(u32 item) const {
    const u32 track = good[item];
    keptEstimates[item] = estimates[track];
    u32 to = keptOffset[item];
    for (u32 at = lists.offset[track]; at < lists.offset[track + 1]; ++at) {
      const u32 verdict = verdicts[at];
      if (verdict == verdictOutlier) continue;
      if (verdict < verdictSwapped) {
        keptHits[to] = lists.hits[at];
        charges[to++] = {{static_cast<u16>(verdict)}, static_cast<u16>(verdict >> 16U)};
      } else {
        keptHits[to] = verdict - verdictSwapped;
        charges[to++] = {};
        marks.take(verdict - verdictSwapped);
        addGlobal(swapCount.data(), 1U);
      }
    }
  }
};

}  // namespace driftline
