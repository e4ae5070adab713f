// From raw samples to Charges.
#pragma once

#include "portable/atomics.hpp"
#include "portable/block.hpp"
#include "portable/partition_point.hpp"
#include "portable/scalar.hpp"
#include "stages/cluster/charges.hpp"

namespace driftline {

/// The part of a time offset by which samples are moved. Clusters get the rest.
DL_FN i32 wholeBinsOf(f32 offset) { return toInt(offset + (offset < 0.F ? -0.5F : 0.5F)); }

/// Each table is by pad, or empty.
struct SampleCalibration {
  DigitView raw;
  PadPlane plane;
  Span<const f32> pedestal, gain, timeOffset;
  u32 threshold, saturation;
  u32 slotBits;  ///< as in Frame

  struct Sample {
    u32 charge;
    u32 time;  ///< wraps where it is negative
  };

  DL_FN Sample at(u32 index) const {
    const u32 pad = plane.firstPad[plane.rowOf(raw, index)] + raw.pad[index];
    f32 charge = toFloat(i32{raw.adc[index]});
    if (!pedestal.empty()) charge -= pedestal[pad];
    // Noise arises after the amplification, so the threshold comes before the gain.
    if (charge + 0.5F < toFloat(asSigned(threshold))) return {0, raw.time[index]};
    if (!gain.empty()) charge /= gain[pad];
    return {asUnsigned(toInt(clamp(charge + 0.5F, 1.F, f32{highestCharge}))),
            raw.time[index] - (timeOffset.empty() ? 0U : asUnsigned(wholeBinsOf(timeOffset[pad])))};
  }
};

struct MarkUsableSamples {
  SampleCalibration calibration;
  Span<u8> usable;
  Span<u32> outsideFrame;

  DL_FN void operator()(u32 index) const {
    const SampleCalibration::Sample sample = calibration.at(index);
    const bool inside = (sample.time ^ calibration.raw.time[index]) >> calibration.slotBits == 0;
    usable[index] = sample.charge != 0 && inside ? 1 : 0;
    if (!inside) addGlobal(outsideFrame.data(), 1U);
  }
};

struct CalibrateSamples {
  SampleCalibration calibration;
  Span<const u32> usable;
  DigitTarget calibrated;

  DL_FN void operator()(u32 index) const {
    const u32 from = usable[index];
    const DigitView& raw = calibration.raw;
    const SampleCalibration::Sample sample = calibration.at(from);
    calibrated.put(index, raw.cell(from), sample.charge | (raw.adc[from] >= calibration.saturation ? saturatedBit : 0));
    calibrated.time[index] = sample.time;
  }
};

struct MarkFirstOfCell {
  DigitView digits;
  Span<u8> isFirst;

  DL_FN void operator()(u32 index) const {
    isFirst[index] = index == 0 || digits.cell(index) != digits.cell(index - 1) ? 1 : 0;
  }
};

struct SumRepeatedDigits {
  DigitView digits;
  u32 saturation;
  Span<const u32> firsts;
  DigitTarget summed;

  DL_FN void operator()(u32 cell) const {
    const u32 end = cell + 1 < firsts.size() ? firsts[cell + 1] : digits.size();
    u32 charge = 0;
    u32 saturated = 0;
    for (u32 index = firsts[cell]; index < end && charge < highestCharge; ++index) {
      charge += digits.adc[index] & highestCharge;
      if (digits.adc[index] >= saturation) saturated = saturatedBit;
    }
    summed.put(cell, digits.cell(firsts[cell]), charge < highestCharge ? charge | saturated : 0xFFFFU);
  }
};

struct FindDigitRows {
  DigitView digits;
  PadPlane plane;
  Span<u32> rowStart;

  DL_FN void operator()(u32 row) const {
    rowStart[row] = partitionPoint(0, digits.size(), [&](u32 at) DL_LAMBDA { return plane.rowOf(digits, at) < row; });
  }
};

/// A pad is noisy if it has a sample in too many of the bins from its row's first digit to the last.
struct NoiseRule {
  f32 share;
  u32 fewestSamples;

  DL_FN bool isNoisy(u32 samples, u32 bins) const {
    return samples >= fewestSamples && toFloat(asSigned(samples)) > share * toFloat(asSigned(bins));
  }
};

/// Adds one row's digits to a PadCensus.
struct CountPadSamples {
  Charges charges;
  Span<u32> samples, rowLimits;

  DL_FN void operator()(u32 row) const {
    const u32 first = charges.rowStart[row];
    const u32 end = charges.rowStart[row + 1];
    if (first == end) return;
    for (u32 at = first; at < end; ++at) ++samples[charges.plane.firstPad[row] + charges.digits.pad[at]];
    rowLimits[2 * row] = max(rowLimits[2 * row], ~charges.digits.time[first]);
    rowLimits[2 * row + 1] = max(rowLimits[2 * row + 1], charges.digits.time[end - 1]);
  }
};

/// Masks the noisy pads of one row, for each event of a batch by itself.
struct MaskNoisyPads {
  DigitView digits;
  PadPlane plane;
  Span<const u32> rowStart;
  NoiseRule rule;
  Span<const u8> spared;  ///< by event, then row; may be empty
  u32 slotBits;
  Span<u8> masked;
  Span<u32> padCounts;  ///< the noisy pads, and all that have digits and are not dead

  struct Shared {
    u32 samples[1024];
    u32 padsWithDigits;
  };

  DL_FN void run(Block block, Shared& shared, u32 item) const {
    const u32 events = masked.size() / plane.pads();
    const u32 row = item / events;
    const u32 event = item % events;
    const auto firstOf = [&](u32 own, u32 from) DL_LAMBDA {
      return partitionPoint(from, rowStart[row + 1],
                            [&](u32 at) DL_LAMBDA { return digits.time[at] >> slotBits < own; });
    };
    const u32 first = firstOf(event, rowStart[row]);
    const u32 count = firstOf(event + 1, first) - first;
    if (count == 0) return;
    const u32 pads = plane.padsOf(row);
    block.each(pads, [&](u32 pad) DL_LAMBDA { shared.samples[pad] = 0; });
    block.each(1, [&](u32 /*only*/) DL_LAMBDA { shared.padsWithDigits = 0; });
    block.each(count, [&](u32 at) DL_LAMBDA { addShared(&shared.samples[digits.pad[first + at]], 1U); });
    block.each(pads, [&](u32 pad) DL_LAMBDA {
      u8& mask = masked[event * plane.pads() + plane.firstPad[row] + pad];
      if (shared.samples[pad] == 0 || mask != 0) return;
      addShared(&shared.padsWithDigits, 1U);
      if (!spared.empty() && spared[event * (rowStart.size() - 1) + row] != 0) return;
      const u32 bins = digits.time[first + count - 1] - digits.time[first] + 1;
      if (!rule.isNoisy(shared.samples[pad], bins)) return;
      mask = 1;
      addGlobal(&padCounts[0], 1U);
    });
    block.each(1, [&](u32 /*only*/) DL_LAMBDA { addGlobal(&padCounts[1], shared.padsWithDigits); });
  }
};

}  // namespace driftline
