// Digits as the cluster finder wants them: calibrated, above threshold, in canonical order and one a cell.
#pragma once

#include "event/digit_view.hpp"

namespace driftline {

/// A calibrated sample is its charge, and this bit if the ADC was saturated.
constexpr u32 saturatedBit = 0x8000;
constexpr u32 highestCharge = saturatedBit - 1;

/// How wide a cluster is expected to be on one row, as variances in pads and time bins.
struct ClusterShape {
  f32 pad, time;
};

/// The rows of the detector, module by module.
struct PadPlane {
  Span<const u32> firstRow;  ///< of each module
  Span<const u32> firstPad;  ///< of each row, and one more
  Span<const ClusterShape> shapes;

  DL_FN u32 rowOf(const DigitView& digits, u32 index) const {
    return firstRow[digits.sector[index]] + digits.row[index];
  }
  DL_FN u32 padsOf(u32 row) const { return firstPad[row + 1] - firstPad[row]; }
  DL_FN u32 pads() const { return firstPad[firstPad.size() - 1]; }
};

struct Charges {
  DigitView digits;
  u32 saturation;  ///< the lowest value of `adc` that is saturated
  PadPlane plane;
  Span<const u32> rowStart;  ///< each row's first digit, and one more
  Span<const u8> masked;     ///< by event of a batch, then pad: dead or noisy; empty if none is
  u32 slotBits;              ///< as in Frame

  /// The first bin of the event that a bin belongs to, in a batch of them; else 0.
  DL_FN u32 eventStart(u32 time) const { return time >> slotBits << slotBits; }

  DL_FN u32 at(u32 index) const { return digits.adc[index] & highestCharge; }
  DL_FN Span<const u8> maskOf(u32 row, u32 time) const {
    if (masked.empty()) return masked;
    return masked.slice((time >> slotBits) * plane.pads() + plane.firstPad[row], plane.padsOf(row));
  }
};

}  // namespace driftline
