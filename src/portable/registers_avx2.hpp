// What packs need of AVX2 beyond the compiler's own vector arithmetic. registers_avx512.hpp is its twin.
#pragma once

#include <immintrin.h>

#include "portable/types.hpp"

namespace driftline::registers {

constexpr u32 width = 8;

using OfFloats = f32 __attribute__((vector_size(32)));
using OfInts = i32 __attribute__((vector_size(32)));
using OfIndices = u32 __attribute__((vector_size(32)));
using Mask = OfInts;  ///< each lane 0 or -1

DL_FN Mask maskOf(bool all) { return Mask{} - static_cast<i32>(all); }
DL_FN u32 bitsOfMask(Mask mask) { return static_cast<u32>(_mm256_movemask_ps(reinterpret_cast<__m256>(mask))); }
DL_FN OfIndices numbers() { return OfIndices{0, 1, 2, 3, 4, 5, 6, 7}; }

template <class Vector, class T>
DL_FN Vector repeated(T all) {
  return Vector{all, all, all, all, all, all, all, all};
}

template <class Vector>
DL_FN Mask less(Vector a, Vector b) {
  return a < b;
}
template <class Vector>
DL_FN Mask lessOrEqual(Vector a, Vector b) {
  return a <= b;
}
template <class Vector>
DL_FN Mask equal(Vector a, Vector b) {
  return a == b;
}
template <class Vector>
DL_FN Mask unequal(Vector a, Vector b) {
  return a != b;
}

template <class Vector>
DL_FN Vector blend(Mask mask, Vector yes, Vector no) {
  return reinterpret_cast<Vector>(
      _mm256_blendv_ps(reinterpret_cast<__m256>(no), reinterpret_cast<__m256>(yes), reinterpret_cast<__m256>(mask)));
}

DL_FN OfFloats root(OfFloats value) { return _mm256_sqrt_ps(value); }

DL_FN u32 smallest(OfIndices value) {
  const auto all = reinterpret_cast<__m256i>(value);
  __m128i four = _mm_min_epu32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
  four = _mm_min_epu32(four, _mm_shuffle_epi32(four, 0x4E));
  return static_cast<u32>(_mm_cvtsi128_si32(_mm_min_epu32(four, _mm_shuffle_epi32(four, 0xB1))));
}

/// Doubles hold any such quotient closely enough to truncate it exactly.
DL_FN OfInts quotient(OfInts dividend, OfInts divisor) {
  const auto a = reinterpret_cast<__m256i>(dividend);
  const auto b = reinterpret_cast<__m256i>(divisor);
  const auto four = [](__m128i x, __m128i y) DL_LAMBDA {
    return _mm256_cvttpd_epi32(_mm256_div_pd(_mm256_cvtepi32_pd(x), _mm256_cvtepi32_pd(y)));
  };
  return reinterpret_cast<OfInts>(_mm256_set_m128i(four(_mm256_extracti128_si256(a, 1), _mm256_extracti128_si256(b, 1)),
                                                   four(_mm256_castsi256_si128(a), _mm256_castsi256_si128(b))));
}

DL_FN OfIndices toHalfBits(OfFloats value) {
  return reinterpret_cast<OfIndices>(_mm256_cvtepu16_epi32(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT)));
}

/// Each lane must be below 65536.
DL_FN OfFloats fromHalfBits(OfIndices bits) {
  const auto all = reinterpret_cast<__m256i>(bits);
  return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
}

/// Spelt as loads: the instruction is slower on AMD, and on Intel with current microcode.
template <class Vector, class T>
DL_FN Vector gathered(const T* column, OfIndices at) {
  return Vector{column[at[0]], column[at[1]], column[at[2]], column[at[3]],
                column[at[4]], column[at[5]], column[at[6]], column[at[7]]};
}

DL_FN OfIndices gatheredPairs(const u16* column, OfIndices at) {
  const auto pair = [&](u32 lane) DL_LAMBDA {
    u32 both = 0;
    __builtin_memcpy(&both, column + at[lane], sizeof both);
    return both;
  };
  return OfIndices{pair(0), pair(1), pair(2), pair(3), pair(4), pair(5), pair(6), pair(7)};
}

/// Reads four words at `wordsOf(lane)` for each lane, and writes one register for each of the four.
template <class Address>
DL_FN void transposeFour(Address wordsOf, f32* out) {
  const auto pair = [&](u32 lane) DL_LAMBDA { return _mm256_loadu2_m128(wordsOf(lane + 4), wordsOf(lane)); };
  const __m256 low01 = _mm256_unpacklo_ps(pair(0), pair(1));
  const __m256 high01 = _mm256_unpackhi_ps(pair(0), pair(1));
  const __m256 low23 = _mm256_unpacklo_ps(pair(2), pair(3));
  const __m256 high23 = _mm256_unpackhi_ps(pair(2), pair(3));
  _mm256_storeu_ps(out, _mm256_shuffle_ps(low01, low23, 0x44));
  _mm256_storeu_ps(out + 8, _mm256_shuffle_ps(low01, low23, 0xEE));
  _mm256_storeu_ps(out + 16, _mm256_shuffle_ps(high01, high23, 0x44));
  _mm256_storeu_ps(out + 24, _mm256_shuffle_ps(high01, high23, 0xEE));
}

}  // namespace driftline::registers
