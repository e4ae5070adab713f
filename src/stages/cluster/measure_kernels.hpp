// From peaks to clusters in canonical order.
#pragma once

#include "stages/cluster/calibration_kernels.hpp"
#include "stages/cluster/sharing.hpp"

namespace driftline {

/// Sums over a cluster's cells, with pads and bins counted from its peak.
struct ClusterMoments {
  f32 charge, pad, time, pad2, time2;
};

struct MeasureClusters {
  static constexpr u32 peaksPerItem = 512;

  Charges charges;
  Span<const f32> timeOffset;  ///< by pad, or empty
  Span<const Peak> peaks;
  f32 splitShare;
  bool correctEdges;
  Span<Cluster> clusters;

  struct Shared {
    u16 cells[tileCells];
  };

  DL_FN void run(Block block, Shared& shared, u32 item) const {
    const u32 start = item * peaksPerItem;
    forEachTile(
        block, charges, shared.cells, start, min(start + peaksPerItem, peaks.size()),
        [&](u32 index) DL_LAMBDA { return peaks[index].digit; },
        [&](const Tile& tile, u32 first, u32 count) DL_LAMBDA {
          block.each(count, [&](u32 at) DL_LAMBDA { clusters[first + at] = measure(tile, first + at); });
        });
  }

 private:
  DL_FN Cluster measure(const Tile& tile, u32 index) const {
    const Peak peak = peaks[index];
    const Window window = tile.windowAt(peak.pad, peak.time);
    const u64 cells = connectedToPeak(window.cellsAbove(0));
    const ClusterShape shape = charges.plane.shapes[peak.row];
    SharedCharge own = shareCharge(peaks, index, window, cells, shape, splitShare);
    PadSums& sums = own.sums;
    if (!timeOffset.empty()) {
      const Octet lateness = latenessRound(peak);
      sums.time2 = sums.time2 + lateness * (lateness * sums.charge - 2.F * sums.time);
      sums.time = sums.time - lateness * sums.charge;
    }
    const Octet steps = windowSteps();
    ClusterMoments moments{sumOverWindow(sums.charge), sumOverWindow(sums.charge * steps), sumOverWindow(sums.time),
                           sumOverWindow(sums.charge * steps * steps), sumOverWindow(sums.time2)};

    constexpr u64 peakLine = u64{0x7F} << (8 * windowReach);
    const u64 beyondBoth = min(cells & ~peakLine, cells & ~(firstColumnCells << windowReach));
    u32 flags = own.splitFlags | (beyondBoth == 0 ? flagSingle : 0) | treatEdge(peak, sums.charge, shape, moments);
    if (charges.digits.adc[peak.digit] >= charges.saturation) flags |= flagSaturated;
    if (!charges.masked.empty() && (withNeighbours(cells) & maskedRound(peak)) != 0) flags |= flagSplitPad;
    Cluster cluster = clusterOf(peak, moments, flags);
    cluster.time = max(cluster.time, charges.eventStart(peak.time) * unitsPerTimeBin);
    return cluster;
  }

  DL_FN u64 maskedRound(const Peak& peak) const {
    const Span<const u8> masked = charges.maskOf(peak.row, peak.time);
    u64 cells = 0;
    for (u32 column = 0; column < windowSide; ++column) {
      const u32 pad = peak.pad + column - windowReach;
      if (pad < masked.size() && masked[pad] != 0) cells |= firstColumnCells << column;
    }
    return cells;
  }

  /// What remains of each pad's time offset after its samples were moved by whole bins.
  DL_FN Octet latenessRound(const Peak& peak) const {
    return Octet::from([&](u32 column) DL_LAMBDA {
      const u32 pad = min(peak.pad + column - windowReach, charges.plane.padsOf(peak.row) - 1);
      const f32 offset = timeOffset[charges.plane.firstPad[peak.row] + pad];
      return offset - toFloat(wholeBinsOf(offset));
    });
  }

  /// Adds the charge that a Gaussian of the expected width through the two outermost pads puts beyond the row's end.
  /// Where that would move the centre past the middle of the outermost pad, which a cluster cannot express, the plain
  /// centroid stays, for the fit to correct. Returns the flags.
  DL_FN u32 treatEdge(const Peak& peak, const Octet& onPads, const ClusterShape& shape, ClusterMoments& moments) const {
    const u32 padsAbove = charges.plane.padsOf(peak.row) - 1 - peak.pad;
    const u32 toEdge = min(u32{peak.pad}, padsAbove);
    if (toEdge > 1) return 0;
    const bool isLow = peak.pad <= padsAbove;
    const f32 outwards = isLow ? onPads[windowReach - 1] : onPads[windowReach + 1];
    const f32 inwards = isLow ? onPads[windowReach + 1] : onPads[windowReach - 1];
    const f32 outermost = toEdge == 0 ? onPads[windowReach] : outwards;
    const f32 second = toEdge == 0 ? inwards : onPads[windowReach];
    if (outermost == 0.F) return 0;
    if (!correctEdges || second == 0.F) return flagEdge;
    const f32 lost = square(outermost) / second * exponential(-1.F / shape.pad);
    if (lost > second) return flagEdge;
    const f32 step = toFloat(asSigned(toEdge + 1)) * (isLow ? -1.F : 1.F);
    const f32 growth = 1.F + lost / moments.charge;
    moments = {moments.charge + lost, moments.pad + lost * step, moments.time * growth,
               moments.pad2 + lost * step * step, moments.time2 * growth};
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
