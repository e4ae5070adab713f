// What packs need of AVX-512 beyond the compiler's own vector arithmetic. registers_avx2.hpp is its twin.
#pragma once

// GCC 12 warns of the registers that its own intrinsics leave undefined on purpose.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "portable/types.hpp"

namespace driftline::registers {

constexpr u32 width = 16;

using OfFloats = f32 __attribute__((vector_size(64)));
using OfInts = i32 __attribute__((vector_size(64)));
using OfIndices = u32 __attribute__((vector_size(64)));
using Mask = __mmask16;

template <class Vector>
DL_FN __m512i raw(Vector value) {
  return reinterpret_cast<__m512i>(value);
}

DL_FN Mask maskOf(bool all) { return all ? 0xFFFF : 0; }
DL_FN u32 bitsOfMask(Mask mask) { return mask; }
DL_FN OfIndices numbers() { return OfIndices{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}; }

template <class Vector, class T>
DL_FN Vector repeated(T all) {
  return Vector{all, all, all, all, all, all, all, all, all, all, all, all, all, all, all, all};
}

#define DL_COMPARISON(NAME, FOR_FLOATS, FOR_INTEGERS)                                                 \
  DL_FN Mask NAME(OfFloats a, OfFloats b) { return _mm512_cmp_ps_mask(a, b, FOR_FLOATS); }            \
  DL_FN Mask NAME(OfInts a, OfInts b) { return _mm512_cmp_epi32_mask(raw(a), raw(b), FOR_INTEGERS); } \
  DL_FN Mask NAME(OfIndices a, OfIndices b) { return _mm512_cmp_epu32_mask(raw(a), raw(b), FOR_INTEGERS); }
DL_COMPARISON(less, _CMP_LT_OQ, _MM_CMPINT_LT)
DL_COMPARISON(lessOrEqual, _CMP_LE_OQ, _MM_CMPINT_LE)
DL_COMPARISON(equal, _CMP_EQ_OQ, _MM_CMPINT_EQ)
DL_COMPARISON(unequal, _CMP_NEQ_UQ, _MM_CMPINT_NE)
#undef DL_COMPARISON

template <class Vector>
DL_FN Vector blend(Mask mask, Vector yes, Vector no) {
  return reinterpret_cast<Vector>(_mm512_mask_blend_epi32(mask, raw(no), raw(yes)));
}

DL_FN OfFloats root(OfFloats value) { return _mm512_sqrt_ps(value); }
DL_FN u32 smallest(OfIndices value) { return _mm512_reduce_min_epu32(raw(value)); }

/// Doubles hold any such quotient closely enough to truncate it exactly.
DL_FN OfInts quotient(OfInts dividend, OfInts divisor) {
  const auto eight = [](__m256i x, __m256i y) DL_LAMBDA {
    return _mm512_cvttpd_epi32(_mm512_div_pd(_mm512_cvtepi32_pd(x), _mm512_cvtepi32_pd(y)));
  };
  const __m256i low = eight(_mm512_castsi512_si256(raw(dividend)), _mm512_castsi512_si256(raw(divisor)));
  const __m256i high = eight(_mm512_extracti64x4_epi64(raw(dividend), 1), _mm512_extracti64x4_epi64(raw(divisor), 1));
  return reinterpret_cast<OfInts>(_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1));
}

DL_FN OfIndices toHalfBits(OfFloats value) {
  return reinterpret_cast<OfIndices>(_mm512_cvtepu16_epi32(_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT)));
}
DL_FN OfFloats fromHalfBits(OfIndices bits) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(raw(bits))); }

/// The instruction reads whole words, by a signed index: a column of words must have fewer than 2^31. A narrower value
/// is cut from the aligned word that holds it, which cannot reach into another page.
template <class Vector, class T>
DL_FN Vector gathered(const T* column, OfIndices at) {
  if constexpr (sizeof(T) == 4) {
    return reinterpret_cast<Vector>(_mm512_i32gather_epi32(raw(at), column, 4));
  } else {
    constexpr u32 perWord = 4 / sizeof(T);
    const auto lead = static_cast<u32>(reinterpret_cast<u64>(column) / sizeof(T) % perWord);
    const OfIndices place = at + lead;
    const auto words = reinterpret_cast<OfIndices>(_mm512_i32gather_epi32(raw(place / perWord), column - lead, 4));
    return words >> (place % perWord * (32 / perWord)) & ((1U << (32 / perWord)) - 1);
  }
}

DL_FN OfIndices gatheredPairs(const u16* column, OfIndices at) {
  return reinterpret_cast<OfIndices>(_mm512_i32gather_epi32(raw(at), column, 2));
}

/// Reads four words at `wordsOf(lane)` for each lane, and writes one register for each of the four.
template <class Address>
DL_FN void transposeFour(Address wordsOf, f32* out) {
  const auto quartet = [&](u32 lane) DL_LAMBDA {
    __m512 all = _mm512_broadcast_f32x4(_mm_loadu_ps(wordsOf(lane)));
    all = _mm512_mask_broadcast_f32x4(all, 0x00F0, _mm_loadu_ps(wordsOf(lane + 4)));
    all = _mm512_mask_broadcast_f32x4(all, 0x0F00, _mm_loadu_ps(wordsOf(lane + 8)));
    return _mm512_mask_broadcast_f32x4(all, 0xF000, _mm_loadu_ps(wordsOf(lane + 12)));
  };
  const __m512 low01 = _mm512_unpacklo_ps(quartet(0), quartet(1));
  const __m512 high01 = _mm512_unpackhi_ps(quartet(0), quartet(1));
  const __m512 low23 = _mm512_unpacklo_ps(quartet(2), quartet(3));
  const __m512 high23 = _mm512_unpackhi_ps(quartet(2), quartet(3));
  _mm512_storeu_ps(out, _mm512_shuffle_ps(low01, low23, 0x44));
  _mm512_storeu_ps(out + 16, _mm512_shuffle_ps(low01, low23, 0xEE));
  _mm512_storeu_ps(out + 32, _mm512_shuffle_ps(high01, high23, 0x44));
  _mm512_storeu_ps(out + 48, _mm512_shuffle_ps(high01, high23, 0xEE));
}

}  // namespace driftline::registers
