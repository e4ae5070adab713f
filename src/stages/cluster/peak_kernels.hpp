// Which digits are the peaks of clusters. Of two equal charges, the one that comes first counts as the higher.
#pragma once

#include "portable/atomics.hpp"
#include "portable/maths.hpp"
#include "stages/cluster/tile.hpp"

namespace driftline {

struct alignas(16) Peak {
  u32 digit;
  u32 time;
  u16 pad;
  u16 row;
  u16 charge;
  i8 padEighths, timeEighths;  ///< to the centroid of the nine cells round it
};

struct PeakCuts {
  u32 lowestPeak;
  u32 lowestCharge;  ///< of the nine cells round the peak
  f32 valleyShare;
  f32 valleySigmas;
  f32 noiseVariance;
  f32 variancePerCount;

  /// A peak stands on its own if every way to a higher one leads below this, which is at least 1.
  DL_FN u32 valleyFor(u32 peak) const {
    const f32 height = toFloat(asSigned(peak));
    const f32 level =
        min(valleyShare * height, height - valleySigmas * sqrt(noiseVariance + variancePerCount * height));
    return asUnsigned(toInt(max(level, 1.F)));
  }
};

/// Marks the digits that top their eight neighbours, and are neither noise nor a bump on the flank of a higher peak.
struct MarkPeakDigits {
  static constexpr u32 digitsPerItem = 2048;

  Charges charges;
  PeakCuts cuts;
  Span<u8> marks;  ///< 0, or the peak's `padEighths` and `timeEighths`, each plus 8, in four bits

  struct Shared {
    u16 cells[tileCells];
    u16 maxima[digitsPerItem];
    u32 maximaCount;
  };

  DL_FN void run(Block block, Shared& shared, u32 item) const {
    const DigitView& digits = charges.digits;
    const auto searchTile = [&](const Tile& tile, u32 first, u32 count) DL_LAMBDA {
      const Span<const u8> masked = charges.maskOf(tile.row, digits.time[first]);
      const auto windowOf = [&](u32 digit) DL_LAMBDA { return tile.windowAt(digits.pad[digit], digits.time[digit]); };
      block.once([&]() DL_LAMBDA { shared.maximaCount = 0; });
      block.each(count, [&](u32 at) DL_LAMBDA {
        marks[first + at] = 0;
        if (isMaximum(windowOf(first + at)) && (masked.empty() || masked[digits.pad[first + at]] == 0)) {
          shared.maxima[addShared(&shared.maximaCount, 1U)] = static_cast<u16>(at);
        }
      });
      block.each(shared.maximaCount, [&](u32 at) DL_LAMBDA {
        const u32 digit = first + shared.maxima[at];
        marks[digit] = static_cast<u8>(markOf(windowOf(digit)));
      });
    };
    const u32 first = item * digitsPerItem;
    forEachTile(
        block, charges, shared.cells, first, min(first + digitsPerItem, digits.size()),
        [](u32 digit) DL_LAMBDA { return digit; }, searchTile);
  }

 private:
  DL_FN bool isMaximum(const Window& w) const {
    const u32 before = max(max(w.at(-1, -1), w.at(0, -1)), max(w.at(1, -1), w.at(-1, 0)));
    const u32 after = max(max(w.at(1, 0), w.at(-1, 1)), max(w.at(0, 1), w.at(1, 1)));
    return w.at(0, 0) >= max(max(before + 1, after), cuts.lowestPeak);
  }

  DL_FN u32 markOf(const Window& w) const {
    const u32 own = w.at(0, 0);
    constexpr u64 earlier = (u64{1} << peakCell) - 1;
    const u64 higher = (w.cellsAbove(own - 1) & earlier) | (w.cellsAbove(own) & ~earlier);
    const bool standsAlone = (connectedToPeak(w.cellsAbove(cuts.valleyFor(own) - 1)) & higher) == 0;

    const auto onPad = [&](i32 step) DL_LAMBDA { return asSigned(w.at(step, -1) + w.at(step, 0) + w.at(step, 1)); };
    const auto inBin = [&](i32 step) DL_LAMBDA { return asSigned(w.at(-1, step) + w.at(0, step) + w.at(1, step)); };
    const i32 total = onPad(-1) + onPad(0) + onPad(1);
    const f32 scale = 8.F / toFloat(total);
    // The peak is the highest, so the centroid lies within three quarters of a cell.
    const auto eighths = [&](i32 moment) DL_LAMBDA { return asUnsigned(toInt(toFloat(moment) * scale + 8.5F)); };
    const u32 mark = eighths(onPad(1) - onPad(-1)) << 4U | eighths(inBin(1) - inBin(-1));
    return mark * u32{standsAlone} * u32{asUnsigned(total) >= cuts.lowestCharge};
  }
};

struct ListPeaks {
  Charges charges;
  Span<const u8> marks;
  Span<const u32> marked;
  Span<Peak> peaks;

  DL_FN void operator()(u32 index) const {
    const u32 digit = marked[index];
    peaks[index] = {digit,
                    charges.digits.time[digit],
                    charges.digits.pad[digit],
                    static_cast<u16>(charges.plane.rowOf(charges.digits, digit)),
                    static_cast<u16>(charges.at(digit)),
                    static_cast<i8>(marks[digit] / 16 - 8),
                    static_cast<i8>(marks[digit] % 16 - 8)};
  }
};

/// Calls `visit(index)` for the other peaks of this one's row that are at most `bins` away in time.
template <class Visit>
DL_FN void forEachPeakNear(Span<const Peak> peaks, u32 index, u32 bins, Visit visit) {
  const Peak own = peaks[index];
  const auto isNear = [&](u32 other) DL_LAMBDA {
    return peaks[other].row == own.row && peaks[other].time + bins - own.time <= 2 * bins;
  };
  for (u32 other = index; other > 0 && isNear(other - 1); --other) visit(other - 1);
  for (u32 other = index + 1; other < peaks.size() && isNear(other); ++other) visit(other);
}

}  // namespace driftline
