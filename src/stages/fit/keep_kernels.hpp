// Removes outliers, and tracks whose fit has failed.
#pragma once

#include "portable/block.hpp"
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
  Span<u32> counts;

  DL_FN void operator()(u32 item) const { counts[item] = estimates[good[item]].fittedHits; }
};

/// Copies the good tracks without their outliers.
struct KeepFitted {
  HitListsView lists;
  Span<const TrackEstimate> estimates;
  Span<const u32> chargeWords;
  Span<const u32> good;
  Span<const u32> keptOffset;
  Span<u32> keptHits;
  Span<TrackEstimate> keptEstimates;
  Span<ChargeMeasurement> charges;
  HitMarks marks;
  Span<u32> swapCount;

  struct Shared {};

  DL_FN void run(Block block, Shared& /*shared*/, u32 item) const {
    const u32 to = keptOffset[item];
    const u32 count = keptOffset[item + 1] - to;
    const u32 from = lists.offset[good[item] + 1] - count;
    block.each(count, [&](u32 at) DL_LAMBDA {
      const u32 word = chargeWords[from + at];
      keptHits[to + at] = lists.hits[from + at];
      charges[to + at] = {{static_cast<u16>(word)}, static_cast<u16>(word == swappedIn ? 0 : word >> 16U)};
      if (word != swappedIn) return;
      marks.take(lists.hits[from + at]);
      addGlobal(swapCount.data(), 1U);
    });
    block.once([&]() DL_LAMBDA { keptEstimates[item] = estimates[good[item]]; });
  }
};

}  // namespace driftline
