// Which digits are the peaks of clusters. Of two equal charges, the one that comes first counts as the higher.
#pragma once

#include "portable/maths.hpp"
#include "stages/cluster/window.hpp"

namespace driftline {

struct alignas(16) Peak {
  u32 digit;
  u32 time;
  u16 pad;
  u16 row;
  u16 charge;
  i8 padOffset, timeOffset;  ///< to the centroid of the nine cells round it
};
constexpr f32 peakOffsetUnits = 64.F;

struct PeakCuts {
  u32 lowestPeak;
  u32 lowestCharge;  ///< of the nine cells round the peak
  f32 valleyShare;
  f32 valleySigmas;
  f32 noiseVariance;
  f32 variancePerCount;

  /// A peak stands on its own if every way to a higher one leads below this.
  DL_FN u32 valleyFor(u32 peak) const {
    const f32 height = toFloat(asSigned(peak));
    const f32 level =
        min(valleyShare * height, height - valleySigmas * sqrt(noiseVariance + variancePerCount * height));
    return asUnsigned(toInt(max(level, 0.F)));
  }
};

/// Marks the digits that top their eight neighbours.
struct MarkLocalMaxima {
  Charges charges;
  u32 lowestPeak;
  Span<u8> isMaximum;

  DL_FN void operator()(u32 index) const { isMaximum[index] = topsNeighbours(index) ? 1 : 0; }

 private:
  /// Rises along a row. Neighbouring pads differ by 1, and no others do.
  static constexpr u64 lineStep = 2048;
  DL_FN u64 placeOf(u32 index) const { return charges.digits.time[index] * lineStep + charges.digits.pad[index]; }

  DL_FN bool topsNeighbours(u32 index) const {
    const u32 own = charges.at(index);
    if (own < lowestPeak) return false;
    const u32 row = charges.plane.rowOf(charges.digits, index);
    const u32 pad = charges.digits.pad[index];
    if (!charges.masked.empty()) {
      const Span<const u8> masked = charges.masked.slice(charges.plane.firstPad[row], charges.plane.padsOf(row));
      if (masked[pad] != 0) return false;
      // JudgePeaks, which leaves masked pads out, decides.
      if (masked[max(pad, 1U) - 1] != 0 || masked[min(pad + 1, masked.size() - 1)] != 0) return true;
    }
    const u32 first = charges.rowStart[row];
    const u32 end = charges.rowStart[row + 1];
    const u64 place = placeOf(index);
    const auto chargeBeside = [&](u32 other) DL_LAMBDA {
      return charges.at(other) * (charges.digits.pad[other] + 1 - pad <= 2 ? 1U : 0U);
    };
    const auto chargeAt = [&](u32 other, u64 wanted)
                              DL_LAMBDA { return charges.at(other) * (placeOf(other) == wanted ? 1U : 0U); };
    if (max(chargeAt(max(index, first + 1) - 1, place - 1) + 1, chargeAt(min(index + 1, end - 1), place + 1)) > own) {
      return false;
    }
    u32 highest = 0;
    for (u32 at = index; at > first && place - placeOf(at - 1) <= lineStep + 1; --at) {
      highest = max(highest, chargeBeside(at - 1));
    }
    if (highest >= own) return false;
    for (u32 at = index + 1; at < end && placeOf(at) - place <= lineStep + 1; ++at) {
      highest = max(highest, chargeBeside(at));
    }
    return highest <= own;
  }
};

/// Keeps the maxima that are neither noise nor a bump on the flank of a higher one.
struct JudgePeaks {
  Charges charges;
  PeakCuts cuts;
  Span<const u32> maxima;
  Span<Peak> peaks;
  Span<u8> kept;

  DL_FN void operator()(u32 item) const {
    const u32 digit = maxima[item];
    const u32 row = charges.plane.rowOf(charges.digits, digit);
    const Window window(charges, row, digit);
    const u32 own = window.charge(peakCell);
    const u32 valley = cuts.valleyFor(own);
    const u64 core = withNeighbours(cellSet(peakCell));

    u64 aboveValley = 0;
    u64 higher = 0;
    i32 total = 0;
    i32 padMoment = 0;
    i32 timeMoment = 0;
    forEachCell(window.filled, [&](u32 cell) DL_LAMBDA {
      const u32 charge = window.charge(cell);
      aboveValley |= u64{charge >= valley} << cell;
      higher |= u64{charge + u32{cell < peakCell} > own} << cell;
      const i32 inCore = asSigned(charge * static_cast<u32>(core >> cell & 1U));
      total += inCore;
      padMoment += inCore * padStepOf(cell);
      timeMoment += inCore * timeStepOf(cell);
    });
    const bool standsAlone = (connectedToPeak(aboveValley) & higher & window.measured) == 0;
    kept[item] = standsAlone && asUnsigned(total) >= cuts.lowestCharge ? 1 : 0;

    const f32 scale = peakOffsetUnits / toFloat(total);
    peaks[item] = {digit,
                   charges.digits.time[digit],
                   charges.digits.pad[digit],
                   static_cast<u16>(row),
                   static_cast<u16>(own),
                   static_cast<i8>(toInt(toFloat(padMoment) * scale)),
                   static_cast<i8>(toInt(toFloat(timeMoment) * scale))};
  }
};

struct GatherPeaks {
  Span<const Peak> all;
  Span<const u32> kept;
  Span<Peak> peaks;

  DL_FN void operator()(u32 index) const { peaks[index] = all[kept[index]]; }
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
