// Eight neighbouring values that one item works on together: a SIMD register on the CPU, and eight numbers elsewhere.
#pragma once

#include "portable/lanes.hpp"

namespace driftline {

#if defined(DL_WITH_PACKS)
static_assert(packWidth == 8, "kernels that use octets are not compiled for AVX-512");
#endif

class Octet {
 public:
  Octet() = default;
  // Assigned, because Clang 15 emits invalid OpenCL code for a constructor that initialises from a call's result.
  DL_FN Octet(f32 all) {
    *this = from([all](u32 /*place*/) DL_LAMBDA { return all; });
  }

  /// Of `value(0)` to `value(7)`.
  template <class Value>
  static DL_FN Octet from(Value value) {
    Octet octet;
#if defined(DL_WITH_PACKS)
    octet.values_ =
        Floats(Floats::Vector{value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7)});
#else
    DL_UNROLL
    for (u32 place = 0; place < 8; ++place) octet.values_[place] = value(place);
#endif
    return octet;
  }

#if defined(DL_WITH_PACKS)
  /// Eight values, or 0 for those whose bit in `wanted` is not set.
  static DL_FN Octet load(const u16* first, u32 wanted) {
    const __m256i values = _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(first)));
    const Ints keep = asSigned(Indices(wanted) << (31U - Lanes<Floats>::numbers())) >> 31;
    return Octet(toFloat(Ints(reinterpret_cast<Ints::Vector>(values)) & keep));
  }

  DL_FN f32 operator[](u32 place) const { return laneOf(values_, place); }

  /// Applies an operation that is generic in its float type to each pair of values.
  template <class Operation>
  DL_FN Octet with(const Octet& other, Operation operation) const {
    return Octet(operation(values_, other.values_));
  }

 private:
  DL_FN explicit Octet(Floats values) : values_(values) {}

  Floats values_;
#else
  static DL_FN Octet load(const u16* first, u32 wanted) {
    return from([=](u32 place) DL_LAMBDA { return (wanted >> place & 1U) != 0 ? toFloat(i32{first[place]}) : 0.F; });
  }

  DL_FN f32 operator[](u32 place) const { return values_[place]; }

  template <class Operation>
  DL_FN Octet with(const Octet& other, Operation operation) const {
    return from([&](u32 place) DL_LAMBDA { return operation(values_[place], other.values_[place]); });
  }

 private:
  f32 values_[8];
#endif
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DL_OCTET_ARITHMETIC(OP)                                        \
  DL_FN Octet operator OP(const Octet& a, const Octet& b) {            \
    return a.with(b, [](auto x, auto y) DL_LAMBDA { return x OP y; }); \
  }
DL_OCTET_ARITHMETIC(+)
DL_OCTET_ARITHMETIC(-)
DL_OCTET_ARITHMETIC(*)
DL_OCTET_ARITHMETIC(/)
#undef DL_OCTET_ARITHMETIC
// NOLINTEND(bugprone-macro-parentheses)

/// Bit i tells whether `first[i]` is above `level`. All are below 2^15.
DL_FN u32 whichOfEightAbove(const u16* first, u32 level) {
#if defined(DL_WITH_PACKS)
  const __m128i above = _mm_cmpgt_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(first)),
                                        _mm_set1_epi16(static_cast<i16>(level)));
  return static_cast<u32>(_mm_movemask_epi8(_mm_packs_epi16(above, _mm_setzero_si128())));
#else
  u32 bits = 0;
  DL_UNROLL
  for (u32 place = 0; place < 8; ++place) bits |= first[place] > level ? 1U << place : 0U;
  return bits;
#endif
}

}  // namespace driftline
