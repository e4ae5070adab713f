// From peaks to clusters in canonical order.
#pragma once

#include "event/cluster.hpp"
#include "stages/cluster/calibration_kernels.hpp"
#include "stages/cluster/peak_kernels.hpp"

namespace driftline {

/// Sums over a cluster's cells, with pads and bins counted from its peak.
struct ClusterMoments {
  f32 charge = 0, pad = 0, time = 0, pad2 = 0, time2 = 0;

  DL_FN void add(f32 amount, f32 padStep, f32 timeStep) {
    charge += amount;
    pad += amount * padStep;
    time += amount * timeStep;
    pad2 += amount * padStep * padStep;
    time2 += amount * timeStep * timeStep;
  }
};

/// A cluster is the charge in the window that is connected to its peak. Where other peaks are connected too, each cell
/// is shared in proportion to what each would put there if it had the expected shape.
struct MeasureClusters {
  Charges charges;
  Span<const f32> timeOffset;  ///< by pad, or empty
  Span<const Peak> peaks;
  f32 splitShare;
  bool correctEdges;
  Span<Cluster> clusters;

  DL_FN void operator()(u32 index) const {
    const Peak peak = peaks[index];
    const Window window(charges, peak.row, peak.digit);
    const u64 cells = connectedToPeak(window.filled);
    const ClusterShape shape = charges.plane.shapes[peak.row];

    f32 own[8 * windowSide];
    u32 flags = shareCharge(index, window, cells, shape, own);
    ClusterMoments moments;
    u32 highestSample = 0;
    forEachCell(cells, [&](u32 cell) DL_LAMBDA {
      const f32 lateness = timeOffset.empty() ? 0.F : latenessOf(peak, cell);
      moments.add(own[cell], toFloat(padStepOf(cell)), toFloat(timeStepOf(cell)) - lateness);
      highestSample = max(highestSample, window.sample(cell));
    });
    if (highestSample >= charges.saturation) flags |= flagSaturated;
    if ((withNeighbours(cells) & window.masked) != 0) flags |= flagSplitPad;
    constexpr u64 peakLine = u64{0x7F} << (8 * windowReach);
    if ((cells & ~peakLine) == 0 || (cells & ~(firstColumnCells << windowReach)) == 0) flags |= flagSingle;
    flags |= treatEdge(peak, cells, shape, own, moments);
    clusters[index] = clusterOf(peak, moments, flags);
  }

 private:
  /// A Gaussian with wider tails, since inclined tracks leave longer clusters. It ends with the peak's window.
  static DL_FN f32 expectedAt(const Peak& peak, const ClusterShape& sharpness, i32 padStep, i32 timeStep) {
    const f32 distance2 = square(toFloat(padStep) - toFloat(i32{peak.padOffset}) / peakOffsetUnits) * sharpness.pad +
                          square(toFloat(timeStep) - toFloat(i32{peak.timeOffset}) / peakOffsetUnits) * sharpness.time;
    const bool inside = max(abs(padStep), abs(timeStep)) <= i32{windowReach};
    return toFloat(i32{peak.charge} * i32{inside}) / square(square(1.F + distance2));
  }

  /// Fills `own` with this cluster's part of each cell, and returns its flags for splits.
  DL_FN u32 shareCharge(u32 index, const Window& window, u64 cells, const ClusterShape& shape, f32* own) const {
    const Peak peak = peaks[index];
    const ClusterShape sharpness{0.125F / shape.pad, 0.125F / shape.time};
    f32 rivalsInPad = 0;
    f32 rivalsInTime = 0;
    forEachCell(cells, [&](u32 cell) DL_LAMBDA { own[cell] = 0; });
    forEachPeakNear(peaks, index, 2 * windowReach, [&](u32 other) DL_LAMBDA {
      const Peak rival = peaks[other];
      const i32 padStep = i32{rival.pad} - i32{peak.pad};
      const i32 timeStep = asSigned(rival.time - peak.time);
      constexpr i32 reach = windowReach;
      const i32 nearestCell = i32{peakCell} + 8 * clamp(timeStep, -reach, reach) + clamp(padStep, -reach, reach);
      if (((cells >> asUnsigned(nearestCell)) & u64{abs(padStep) <= 2 * reach}) == 0) return;
      forEachCell(cells, [&](u32 cell) DL_LAMBDA {
        own[cell] += expectedAt(rival, sharpness, padStepOf(cell) - padStep, timeStepOf(cell) - timeStep);
      });
      const f32 inPad = square(toFloat(padStep)) * sharpness.pad;
      const f32 inTime = square(toFloat(timeStep)) * sharpness.time;
      const f32 weight = toFloat(i32{rival.charge}) / square(square(inPad + inTime) * (inPad + inTime));
      rivalsInPad += weight * inPad / (inPad + inTime);
      rivalsInTime += weight * inTime / (inPad + inTime);
    });
    if (rivalsInPad + rivalsInTime == 0.F) {
      forEachCell(cells, [&](u32 cell) DL_LAMBDA { own[cell] = toFloat(asSigned(window.charge(cell))); });
      return 0;
    }
    f32 total = 0;
    f32 disputed = 0;
    forEachCell(cells, [&](u32 cell) DL_LAMBDA {
      const f32 expected = expectedAt(peak, sharpness, padStepOf(cell), timeStepOf(cell));
      const f32 share = expected / (expected + own[cell]);
      own[cell] = share * toFloat(asSigned(window.charge(cell)));
      total += own[cell];
      disputed += own[cell] * (1.F - share);
    });
    if (disputed <= splitShare * total) return 0;
    return (2.F * rivalsInPad > rivalsInTime ? flagSplitPad : 0) |
           (2.F * rivalsInTime > rivalsInPad ? flagSplitTime : 0);
  }

  /// What remains of a pad's time offset after its samples were moved by whole bins.
  DL_FN f32 latenessOf(const Peak& peak, u32 cell) const {
    const f32 offset = timeOffset[charges.plane.firstPad[peak.row] + peak.pad + asUnsigned(padStepOf(cell))];
    return offset - toFloat(wholeBinsOf(offset));
  }

  /// Adds the charge that a Gaussian of the expected width through the two outermost pads puts beyond the row's end.
  /// Where that would move the centre past the middle of the outermost pad, which a cluster cannot express, the plain
  /// centroid stays, for the fit to correct. Returns the flags.
  DL_FN u32 treatEdge(const Peak& peak, u64 cells, const ClusterShape& shape, const f32* own,
                      ClusterMoments& moments) const {
    const u32 padsAbove = charges.plane.padsOf(peak.row) - 1 - peak.pad;
    if (min(u32{peak.pad}, padsAbove) > 1) return 0;
    const i32 outwards = peak.pad <= padsAbove ? -1 : 1;
    const i32 edgeStep = outwards * asSigned(min(u32{peak.pad}, padsAbove));
    const auto chargeOnPad = [&](i32 step) DL_LAMBDA {
      f32 sum = 0;
      forEachCell(cells & firstColumnCells << asUnsigned(step + i32{windowReach}),
                  [&](u32 cell) DL_LAMBDA { sum += own[cell]; });
      return sum;
    };
    const f32 outermost = chargeOnPad(edgeStep);
    const f32 second = chargeOnPad(edgeStep - outwards);
    if (outermost == 0.F) return 0;
    if (!correctEdges || second == 0.F) return flagEdge;
    const f32 lost = square(outermost) / second * exponential(-1.F / shape.pad);
    if (lost > second) return flagEdge;
    const f32 meanTime = moments.time / moments.charge;
    const f32 meanTime2 = moments.time2 / moments.charge;
    moments.add(lost, toFloat(edgeStep + outwards), 0.F);
    moments.time = meanTime * moments.charge;
    moments.time2 = meanTime2 * moments.charge;
    return flagEdge | flagEdgeCorrected;
  }

  static DL_FN Cluster clusterOf(const Peak& peak, const ClusterMoments& moments, u32 flags) {
    const f32 inverse = 1.F / moments.charge;
    const f32 pad = moments.pad * inverse;
    const f32 time = moments.time * inverse;
    const auto rounded = [](f32 value, f32 highest) DL_LAMBDA { return toInt(clamp(value + 0.5F, 0.F, highest)); };
    const auto inUnits = [&](u32 whole, f32 rest, u32 units, i64 highest) DL_LAMBDA {
      constexpr i32 lift = 1024;  // keeps what is rounded positive
      const i32 fraction = rounded(rest * toFloat(asSigned(units)) + f32{lift}, 2.F * lift) - lift;
      return clamp(i64{whole} * units + fraction, i64{0}, highest);
    };
    const auto width = [&](f32 mean, f32 sum2) DL_LAMBDA {
      return static_cast<u8>(rounded(sqrt(max(sum2 * inverse - square(mean), 0.F)) * f32{unitsPerSigma}, 255.F));
    };
    return {.time = static_cast<u32>(inUnits(peak.time, time, unitsPerTimeBin, 0xFFFFFFFF)),
            .pad = static_cast<u16>(inUnits(peak.pad, pad, unitsPerPad, 0xFFFF)),
            .row = peak.row,
            .qMax = peak.charge,
            .qTot = static_cast<u16>(max(rounded(moments.charge, 65535.F), i32{peak.charge})),
            .sigmaPad = width(pad, moments.pad2),
            .sigmaTime = width(time, moments.time2),
            .flags = static_cast<u8>(flags),
            .unused = 0};
  }
};

/// Clusters come in the order of their peaks, and lie less than `windowReach + 1` bins from them. So each finds its
/// place in canonical order by comparing itself with a few neighbours.
struct RankClusters {
  Span<const Peak> peaks;
  Span<const Cluster> measured;
  Span<Cluster> ordered;
  Span<u32> inputIndex;

  DL_FN void operator()(u32 index) const {
    const Cluster own = measured[index];
    u32 rank = index;
    forEachPeakNear(peaks, index, 2 * windowReach + 1, [&](u32 other) DL_LAMBDA {
      rank += u32{precedes(measured[other], own, other < index)} - u32{other < index};
    });
    ordered[rank] = own;
    inputIndex[index] = index;
  }

 private:
  static DL_FN bool precedes(const Cluster& a, const Cluster& b, bool ifEqual) {
    const auto place = [](const Cluster& c) DL_LAMBDA { return u64{c.time} << 16U | c.pad; };
    const auto rest = [](const Cluster& c) DL_LAMBDA {
      return u64{c.sigmaPad} << 48U | u64{c.sigmaTime} << 40U | u64{c.qMax} << 24U | u64{c.qTot} << 8U | c.flags;
    };
    if (place(a) != place(b)) return place(a) < place(b);
    return rest(a) == rest(b) ? ifEqual : rest(a) < rest(b);
  }
};

struct FindPeakRows {
  Span<const Peak> peaks;
  Span<u32> rowStart;

  DL_FN void operator()(u32 row) const {
    rowStart[row] = partitionPoint(0, peaks.size(), [&](u32 index) DL_LAMBDA { return peaks[index].row < row; });
  }
};

}  // namespace driftline
