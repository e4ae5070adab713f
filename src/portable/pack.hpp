// A register of lanes: the SIMD twins of scalar.hpp and lanes.hpp. Include lanes.hpp, with DL_WITH_PACKS defined, and
// DL_WITH_AVX512 too for sixteen lanes in place of eight.
#pragma once

#include "portable/lanes.hpp"
#if defined(DL_WITH_AVX512)
#include "portable/registers_avx512.hpp"
#else
#include "portable/registers_avx2.hpp"
#endif

namespace driftline {

constexpr u32 packWidth = registers::width;

template <class T>
struct VectorOf {
  // GCC ignores the attribute on an alias of a dependent type.
  typedef T Type __attribute__((vector_size(4 * packWidth)));  // NOLINT(modernize-use-using)
};

struct PackMask {
  registers::Mask bits;

  PackMask() = default;
  DL_FN PackMask(bool all) : bits(registers::maskOf(all)) {}
  static DL_FN PackMask of(registers::Mask lanes) {
    PackMask mask;
    mask.bits = lanes;
    return mask;
  }

  friend DL_FN PackMask operator&&(PackMask a, PackMask b) { return of(a.bits & b.bits); }
  friend DL_FN PackMask operator||(PackMask a, PackMask b) { return of(a.bits | b.bits); }
  friend DL_FN PackMask operator!=(PackMask a, PackMask b) { return of(a.bits ^ b.bits); }
  DL_FN PackMask operator!() const { return of(~bits); }

  /// One bit a lane.
  DL_FN u32 asBits() const { return registers::bitsOfMask(bits); }
};

template <class T>
struct Pack {
  using Vector = typename VectorOf<T>::Type;
  Vector lanes;

  Pack() = default;
  DL_FN explicit Pack(Vector values) : lanes(values) {}
  DL_FN Pack(T all) : lanes(registers::repeated<Vector>(all)) {}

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

  friend DL_FN PackMask operator<(Pack a, Pack b) { return PackMask::of(registers::less(a.lanes, b.lanes)); }
  friend DL_FN PackMask operator<=(Pack a, Pack b) { return PackMask::of(registers::lessOrEqual(a.lanes, b.lanes)); }
  friend DL_FN PackMask operator>(Pack a, Pack b) { return b < a; }
  friend DL_FN PackMask operator>=(Pack a, Pack b) { return b <= a; }
  friend DL_FN PackMask operator==(Pack a, Pack b) { return PackMask::of(registers::equal(a.lanes, b.lanes)); }
  friend DL_FN PackMask operator!=(Pack a, Pack b) { return PackMask::of(registers::unequal(a.lanes, b.lanes)); }

  DL_FN Pack operator-() const { return Pack(-lanes); }

  friend DL_FN Pack select(PackMask mask, Pack yes, Pack no) {
    return Pack(registers::blend(mask.bits, yes.lanes, no.lanes));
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

  static DL_FN Indices numbers() { return Indices(registers::numbers()); }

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
DL_FN Floats sqrt(Floats value) { return Floats(registers::root(value.lanes)); }

DL_FN bool any(PackMask mask) { return mask.asBits() != 0; }
DL_FN u32 laneBits(PackMask mask) { return mask.asBits(); }

template <class Visit>
DL_FN void forEachLane(PackMask mask, Visit visit) {
  for (u32 bits = mask.asBits(); bits != 0; bits &= bits - 1) visit(static_cast<u32>(__builtin_ctz(bits)));
}

DL_FN u32 smallestLane(Indices value) { return registers::smallest(value.lanes); }

template <class T>
DL_FN void prefetch(Span<T> items, Indices index) {
  DL_UNROLL
  for (u32 lane = 0; lane < packWidth; ++lane) prefetch(items, index.lanes[lane]);
}

template <class Lane, class T>
DL_FN Pack<Lane> gatherAs(Span<const T> column, Indices index) {
  return Pack<Lane>(registers::gathered<typename Pack<Lane>::Vector>(column.data(), index.lanes));
}
DL_FN Floats gather(Span<const f32> column, Indices index) { return gatherAs<f32>(column, index); }
DL_FN Indices gather(Span<const u32> column, Indices index) { return gatherAs<u32>(column, index); }
DL_FN Indices gather(Span<const u8> column, Indices index) { return gatherAs<u32>(column, index); }

/// Transposes one item a lane into one pack for each of their words.
template <class Wide, class T>
DL_FN Wide gatherTransposed(Span<const T> items, Indices index) {
  static_assert(sizeof(T) % 16 == 0 && sizeof(Wide) == packWidth * sizeof(T));
  Wide wide;
  DL_UNROLL
  for (u64 word = 0; word < sizeof(T) / 4; word += 4) {
    registers::transposeFour([&](u32 lane)
                                 DL_LAMBDA { return reinterpret_cast<const f32*>(&items[index.lanes[lane]]) + word; },
                             reinterpret_cast<f32*>(&wide) + word * packWidth);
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

// In a record of packs, word w of lane l is word `packWidth * w + l` of the whole.

template <template <class> class Record>
DL_FN Record<f32> laneOf(const Record<Floats>& record, u32 lane) {
  static_assert(sizeof record == packWidth * sizeof(Record<f32>));
  Record<f32> one;
  DL_UNROLL
  for (u64 byte = 0; byte < sizeof one; byte += 4) {
    __builtin_memcpy(reinterpret_cast<u8*>(&one) + byte,
                     reinterpret_cast<const u8*>(&record) + byte * packWidth + u64{4} * lane, 4);
  }
  return one;
}

template <template <class> class Record>
DL_FN void setLane(Record<Floats>& target, u32 lane, const Record<f32>& value) {
  static_assert(sizeof target == packWidth * sizeof value);
  DL_UNROLL
  for (u64 byte = 0; byte < sizeof value; byte += 4) {
    __builtin_memcpy(reinterpret_cast<u8*>(&target) + byte * packWidth + u64{4} * lane,
                     reinterpret_cast<const u8*>(&value) + byte, 4);
  }
}

template <template <class> class Record>
DL_FN Record<Floats> selectRecord(PackMask mask, const Record<Floats>& yes, const Record<Floats>& no) {
  Record<Floats> chosen;
  DL_UNROLL
  for (u64 at = 0; at < sizeof chosen; at += sizeof(Floats)) {
    registers::OfFloats ifYes, ifNo;
    __builtin_memcpy(&ifYes, reinterpret_cast<const u8*>(&yes) + at, sizeof ifYes);
    __builtin_memcpy(&ifNo, reinterpret_cast<const u8*>(&no) + at, sizeof ifNo);
    const registers::OfFloats either = registers::blend(mask.bits, ifYes, ifNo);
    __builtin_memcpy(reinterpret_cast<u8*>(&chosen) + at, &either, sizeof either);
  }
  return chosen;
}

}  // namespace driftline
