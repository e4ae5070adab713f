// Operations on single numbers that give the same bits on every back end. pack.hpp has their SIMD twins.
#pragma once

#include "portable/types.hpp"

namespace driftline {

// min and max are spelt as selections, because the built-in ones disagree about NaN and signed zero.
#define DL_SCALAR_CHOICES(T)                                                   \
  DL_FN T select(bool condition, T yes, T no) { return condition ? yes : no; } \
  DL_FN T min(T a, T b) { return a < b ? a : b; }                              \
  DL_FN T max(T a, T b) { return a > b ? a : b; }                              \
  /* NaN gives `low`. */                                                       \
  DL_FN T clamp(T value, T low, T high) { return min(max(value, low), high); }
DL_SCALAR_CHOICES(f32)
DL_SCALAR_CHOICES(i32)
DL_SCALAR_CHOICES(u32)
DL_SCALAR_CHOICES(i64)
DL_SCALAR_CHOICES(u64)
#undef DL_SCALAR_CHOICES

DL_FN f32 abs(f32 value) { return __builtin_fabsf(value); }
DL_FN i32 abs(i32 value) { return value < 0 ? -value : value; }
DL_FN i64 abs(i64 value) { return value < 0 ? -value : value; }

DL_FN f32 sqrt(f32 value) {
#if defined(__CUDA_ARCH__)
  return __fsqrt_rn(value);
#else
  return __builtin_sqrtf(value);
#endif
}

DL_FN u32 bitsOf(f32 value) {
  u32 bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

DL_FN f32 floatFromBits(u32 bits) {
  f32 value = 0;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

/// Rounds towards zero. The value must fit: back ends differ on overflow and NaN, so clamp first.
DL_FN i32 toInt(f32 value) { return static_cast<i32>(value); }
DL_FN f32 toFloat(i32 value) { return static_cast<f32>(value); }
DL_FN i32 asSigned(u32 value) { return static_cast<i32>(value); }
DL_FN u32 asUnsigned(i32 value) { return static_cast<u32>(value); }

/// The number of bits up to the highest one that is set; 0 for 0.
DL_FN u32 bitWidth(u32 value) {
#if defined(__CUDA_ARCH__)
  return 32U - static_cast<u32>(__clz(static_cast<i32>(value)));
#else
  return value == 0 ? 0U : 32U - static_cast<u32>(__builtin_clz(value));
#endif
}

}  // namespace driftline
