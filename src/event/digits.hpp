// ADC samples in host memory.
#pragma once

#include <vector>

#include "portable/types.hpp"

namespace driftline {

/// Keeps every index within 31 bits.
constexpr u32 maxDigits = 2'000'000'000;

/// Digits lie in earlier bins than this, so that a cluster's 32 bits can hold their time.
constexpr u32 digitTimeLimit = 1U << 26U;

/// Equally long columns, in any order. `pad` and `time` are whole pads and time bins.
struct DigitColumns {
  std::vector<u8> sector, row;
  std::vector<u16> pad;
  std::vector<u32> time;
  std::vector<u16> adc;
  std::vector<u32> event;  ///< indices into the frame's events; empty if it has none

  std::size_t size() const { return sector.size(); }
  bool operator==(const DigitColumns&) const = default;

  void append(u32 ofSector, u32 ofRow, u32 ofPad, u32 bin, u32 counts) {
    sector.push_back(static_cast<u8>(ofSector));
    row.push_back(static_cast<u8>(ofRow));
    pad.push_back(static_cast<u16>(ofPad));
    time.push_back(bin);
    adc.push_back(static_cast<u16>(counts));
  }
};

/// A sample's charge is `(adc - pedestal) / gain`, and its time is `time - timeOffset`. Each list is empty, or has a
/// value for every pad of the detector, in the order of PadNumbers.
struct PadCalibration {
  std::vector<f32> pedestal, gain, timeOffset;

  bool empty() const { return pedestal.empty() && gain.empty() && timeOffset.empty(); }
};

}  // namespace driftline
