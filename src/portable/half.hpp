// IEEE binary16 for storage: 11 significant bits from 6.1e-5 to 65504, and steps of 6.0e-8 below. Conversion rounds to
// nearest even and saturates; NaN becomes -65504. Hardware and software give the same bits.
#pragma once

#include "portable/lanes.hpp"

namespace driftline {

struct Half {
  u16 bits;
};

constexpr f32 largestHalf = 65504.0F;
constexpr f32 smallestHalf = 0x1p-24F;

DL_FN Half halfFromFloat(f32 value) {
  value = clamp(value, -largestHalf, largestHalf);
#if defined(__CUDA_ARCH__)
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return {bits};
#else
  const u32 sign = (bitsOf(value) >> 16U) & 0x8000U;
  const f32 size = abs(value);
  // Floats from 0.5 to 1 are as far apart as subnormal halves, so the addition does the rounding.
  const u32 subnormal = bitsOf(size + 0.5F) - bitsOf(0.5F);
  const u32 isOdd = (bitsOf(size) >> 13U) & 1U;
  const u32 normal = (bitsOf(size) - (112U << 23U) + 0xFFFU + isOdd) >> 13U;
  return {static_cast<u16>(sign | (size < 0x1p-14F ? subnormal : normal))};
#endif
}

/// For finite halves, which are all that halfFromFloat makes.
DL_FN f32 toFloat(Half value) {
#if defined(__CUDA_ARCH__)
  f32 result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#else
  const u32 size = value.bits & 0x7FFFU;
  const u32 bits = size < 0x400U ? bitsOf(toFloat(asSigned(size)) * smallestHalf) : (size << 13U) + (112U << 23U);
  return floatFromBits(bits | ((value.bits & 0x8000U) << 16U));
#endif
}

/// Two halves in one word, so that they fit a record.
DL_FN u32 packHalves(f32 low, f32 high) {
  return halfFromFloat(low).bits | (static_cast<u32>(halfFromFloat(high).bits) << 16U);
}
DL_FN f32 lowHalf(u32 word) { return toFloat(Half{static_cast<u16>(word)}); }
DL_FN f32 highHalf(u32 word) { return toFloat(Half{static_cast<u16>(word >> 16U)}); }

#if defined(DL_WITH_PACKS)
DL_FN Indices halfBitsOf(Floats value) {
  return Indices(registers::toHalfBits(clamp(value, -largestHalf, largestHalf).lanes));
}

/// Each lane must be below 65536.
DL_FN Floats floatFromHalfBits(Indices bits) { return Floats(registers::fromHalfBits(bits.lanes)); }

DL_FN Indices packHalves(Floats low, Floats high) { return halfBitsOf(low) | (halfBitsOf(high) << 16U); }
DL_FN Floats lowHalf(Indices word) { return floatFromHalfBits(word & 0xFFFFU); }
DL_FN Floats highHalf(Indices word) { return floatFromHalfBits(word >> 16U); }
#endif

/// What to store in a half in place of a variance: its root. That keeps variances from 3.7e-9 to 4.3e9 to a thousandth,
/// and no variance comes back as zero or infinity.
template <class F>
DL_FN F storableVariance(F variance) {
  return sqrt(max(variance, F(smallestHalf * smallestHalf)));
}
template <class F>
DL_FN F restoredVariance(F stored) {
  return stored * stored;
}

}  // namespace driftline
