// Eight lanes on AVX2: the SIMD twins of scalar.hpp and lanes.hpp. Include lanes.hpp, with DL_WITH_PACKS defined.
#pragma once

#include <immintrin.h>

#include "portable/lanes.hpp"

namespace driftline {

constexpr u32 packWidth = 8;

template <class T>
struct VectorOf {
  // GCC ignores the attribute on an alias of a dependent type.
  typedef T Type __attribute__((vector_size(4 * packWidth)));  // NOLINT(modernize-use-using)
};

struct PackMask {
  VectorOf<i32>::Type bits;  // each lane 0 or -1

  PackMask() = default;
  DL_FN explicit PackMask(VectorOf<i32>::Type lanes) : bits(lanes) {}
  DL_FN PackMask(bool all) : bits(VectorOf<i32>::Type{} - static_cast<i32>(all)) {}

  friend DL_FN PackMask operator&&(PackMask a, PackMask b) { return PackMask(a.bits & b.bits); }
  friend DL_FN PackMask operator||(PackMask a, PackMask b) { return PackMask(a.bits | b.bits); }
  friend DL_FN PackMask operator!=(PackMask a, PackMask b) { return PackMask(a.bits ^ b.bits); }
  DL_FN PackMask operator!() const { return PackMask(~bits); }

  /// One bit a lane.
  DL_FN u32 asBits() const { return static_cast<u32>(_mm256_movemask_ps(reinterpret_cast<__m256>(bits))); }
};

template <class T>
struct Pack {
  using Vector = typename VectorOf<T>::Type;
  Vector lanes;

  Pack() = default;
  DL_FN explicit Pack(Vector values) : lanes(values) {}
  DL_FN Pack(T all) : lanes{all, all, all, all, all, all, all, all} {}

#define DL_PACK_ARITHMETIC(OP)                                                       \
  friend DL_FN Pack operator OP(Pack a, Pack b) { return Pack(a.lanes OP b.lanes); } \
  DL_FN Pack& operator OP##=(Pack other) { return *this = *this OP other; }
  DL_PACK_ARITHMETIC(+)
  DL_PACK_ARITHMETIC(-)
  DL_PACK_ARITHMETIC(*)
  DL_PACK_ARITHMETIC(/)
  DL_PACK_ARITHMETIC(&)
  DL_PACK_ARITHMETIC(|)
  DL_PACK_ARITHMETIC(^)
  DL_PACK_ARITHMETIC(<<)
  DL_PACK_ARITHMETIC(>>)
#undef DL_PACK_ARITHMETIC

#define DL_PACK_COMPARISON(OP) \
  friend DL_FN PackMask operator OP(Pack a, Pack b) { return PackMask(a.lanes OP b.lanes); }
  DL_PACK_COMPARISON(<)
  DL_PACK_COMPARISON(<=)
  DL_PACK_COMPARISON(>)
  DL_PACK_COMPARISON(>=)
  DL_PACK_COMPARISON(==)
  DL_PACK_COMPARISON(!=)
#undef DL_PACK_COMPARISON

  DL_FN Pack operator-() const { return Pack(-lanes); }

  friend DL_FN Pack select(PackMask mask, Pack yes, Pack no) {
    return Pack(reinterpret_cast<Vector>(_mm256_blendv_ps(
        reinterpret_cast<__m256>(no.lanes), reinterpret_cast<__m256>(yes.lanes), reinterpret_cast<__m256>(mask.bits))));
  }
  friend DL_FN Pack min(Pack a, Pack b) { return Pack(a.lanes < b.lanes ? a.lanes : b.lanes); }
  friend DL_FN Pack max(Pack a, Pack b) { return Pack(a.lanes > b.lanes ? a.lanes : b.lanes); }
  friend DL_FN Pack clamp(Pack value, Pack low, Pack high) { return min(max(value, low), high); }
  friend DL_FN T laneOf(const Pack& pack, u32 lane) { return pack.lanes[lane]; }
  friend DL_FN void setLane(Pack& target, u32 lane, T value) { target.lanes[lane] = value; }
};

using Floats = Pack<f32>;
using Indices = Pack<u32>;
using Ints = Pack<i32>;

template <>
struct Lanes<Floats> {
  using Index = Indices;
  using Int = Ints;
  using Mask = PackMask;
  static constexpr u32 count = packWidth;
  static constexpr u32 recordAlignment = sizeof(Floats);

  static DL_FN Indices numbers() { return Indices(Indices::Vector{0, 1, 2, 3, 4, 5, 6, 7}); }

  template <class T>
  static DL_FN Pack<T> load(Span<const T> column, u32 first) {
    typename Pack<T>::Vector values;
    __builtin_memcpy(&values, column.data() + first, sizeof values);
    return Pack<T>(values);
  }
};

DL_FN Indices bitsOf(Floats value) { return Indices(reinterpret_cast<Indices::Vector>(value.lanes)); }
DL_FN Floats floatFromBits(Indices bits) { return Floats(reinterpret_cast<Floats::Vector>(bits.lanes)); }
DL_FN Ints asSigned(Indices value) { return Ints(reinterpret_cast<Ints::Vector>(value.lanes)); }
DL_FN Indices asUnsigned(Ints value) { return Indices(reinterpret_cast<Indices::Vector>(value.lanes)); }
DL_FN Ints toInt(Floats value) { return Ints(__builtin_convertvector(value.lanes, Ints::Vector)); }
DL_FN Floats toFloat(Ints value) { return Floats(__builtin_convertvector(value.lanes, Floats::Vector)); }
DL_FN Floats abs(Floats value) { return floatFromBits(bitsOf(value) & 0x7FFFFFFFU); }
DL_FN Ints abs(Ints value) { return max(value, -value); }
DL_FN Floats sqrt(Floats value) { return Floats(_mm256_sqrt_ps(value.lanes)); }

DL_FN bool any(PackMask mask) { return mask.asBits() != 0; }

template <class Visit>
DL_FN void forEachLane(PackMask mask, Visit visit) {
  for (u32 bits = mask.asBits(); bits != 0; bits &= bits - 1) visit(static_cast<u32>(__builtin_ctz(bits)));
}

DL_FN u32 smallestLane(Indices value) {
  const auto all = reinterpret_cast<__m256i>(value.lanes);
  __m128i four = _mm_min_epu32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
  four = _mm_min_epu32(four, _mm_shuffle_epi32(four, 0x4E));
  return static_cast<u32>(_mm_cvtsi128_si32(_mm_min_epu32(four, _mm_shuffle_epi32(four, 0xB1))));
}

template <class T>
DL_FN void prefetch(Span<T> items, Indices index) {
  DL_UNROLL
  for (u32 lane = 0; lane < packWidth; ++lane) prefetch(items, index.lanes[lane]);
}

// Gathers are spelt as loads: the instruction is slower on AMD, and on Intel with current microcode.
template <class Lane, class T>
DL_FN Pack<Lane> gatherAs(Span<const T> column, Indices index) {
  const auto& at = index.lanes;
  return Pack<Lane>(typename Pack<Lane>::Vector{column[at[0]], column[at[1]], column[at[2]], column[at[3]],
                                                column[at[4]], column[at[5]], column[at[6]], column[at[7]]});
}
DL_FN Floats gather(Span<const f32> column, Indices index) { return gatherAs<f32>(column, index); }
DL_FN Indices gather(Span<const u32> column, Indices index) { return gatherAs<u32>(column, index); }
DL_FN Indices gather(Span<const u8> column, Indices index) { return gatherAs<u32>(column, index); }

/// Transposes eight items into one pack for each of their words.
template <class Wide, class T>
DL_FN Wide gatherTransposed(Span<const T> items, Indices index) {
  static_assert(sizeof(T) % 16 == 0 && sizeof(Wide) == packWidth * sizeof(T));
  Wide wide;
  DL_UNROLL
  for (u64 word = 0; word < sizeof(T) / 4; word += 4) {
    const auto pair = [&](u32 lane) DL_LAMBDA {
      return _mm256_loadu2_m128(reinterpret_cast<const f32*>(&items[index.lanes[lane + 4]]) + word,
                                reinterpret_cast<const f32*>(&items[index.lanes[lane]]) + word);
    };
    const __m256 low01 = _mm256_unpacklo_ps(pair(0), pair(1));
    const __m256 high01 = _mm256_unpackhi_ps(pair(0), pair(1));
    const __m256 low23 = _mm256_unpacklo_ps(pair(2), pair(3));
    const __m256 high23 = _mm256_unpackhi_ps(pair(2), pair(3));
    f32* out = reinterpret_cast<f32*>(&wide) + word * packWidth;
    _mm256_storeu_ps(out, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_storeu_ps(out + 8, _mm256_shuffle_ps(low01, low23, 0xEE));
    _mm256_storeu_ps(out + 16, _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_storeu_ps(out + 24, _mm256_shuffle_ps(high01, high23, 0xEE));
  }
  return wide;
}

template <template <class> class Record>
DL_FN Record<Floats> gather(Span<const Record<f32>> records, Indices index) {
  return gatherTransposed<Record<Floats>>(records, index);
}

template <class T>
DL_FN FourWords<Floats> gatherWords(Span<const T> items, Indices index) {
  return gatherTransposed<FourWords<Floats>>(items, index);
}

template <template <class> class Record>
DL_FN Record<Floats> selectRecord(PackMask mask, const Record<Floats>& yes, const Record<Floats>& no) {
  Record<Floats> chosen;
  DL_UNROLL
  for (u64 at = 0; at < sizeof chosen / 4; at += packWidth) {
    _mm256_storeu_ps(reinterpret_cast<f32*>(&chosen) + at,
                     _mm256_blendv_ps(_mm256_loadu_ps(reinterpret_cast<const f32*>(&no) + at),
                                      _mm256_loadu_ps(reinterpret_cast<const f32*>(&yes) + at),
                                      reinterpret_cast<__m256>(mask.bits)));
  }
  return chosen;
}

}  // namespace driftline
