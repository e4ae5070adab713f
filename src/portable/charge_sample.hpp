#pragma once

#include "portable/lanes.hpp"

namespace driftline {

/// A dE/dx sample in 16 bits: an unsigned float with 12 significant bits, from 2^-12 to just under 2^20, in any unit of
/// charge. Samples are ordered as their bits are.
struct ChargeSample {
  u16 bits;
};

constexpr f32 smallestChargeSample = 0x1p-12F;
constexpr f32 largestChargeSample = 0x1.FFEp19F;

/// Rounds to nearest, halves up, and saturates. NaN gives the smallest sample.
template <class F>
DL_FN IndexOf<F> chargeSampleBits(F value) {
  const F bounded = clamp(value, F(smallestChargeSample), F(largestChargeSample));
  return (bitsOf(bounded) - bitsOf(smallestChargeSample) + 0x800U) >> 12U;
}

DL_FN ChargeSample chargeSampleFromFloat(f32 value) { return {static_cast<u16>(chargeSampleBits(value))}; }

DL_FN f32 toFloat(ChargeSample sample) {
  return floatFromBits((static_cast<u32>(sample.bits) << 12U) + bitsOf(smallestChargeSample));
}

DL_FN bool operator<(ChargeSample a, ChargeSample b) { return a.bits < b.bits; }

}  // namespace driftline
