// Code that is generic in its float type F runs on one lane (f32) or on a SIMD register (Pack<f32>), with the same
// bits in each lane. This is the one-lane side; pack.hpp is the other.
//
// A *record* is a template over F whose members are all F, IndexOf<F>, IntOf<F> or other records.
#pragma once

#include "portable/scalar.hpp"
#include "portable/span.hpp"

namespace driftline {

template <class F>
struct Lanes;

template <>
struct Lanes<f32> {
  using Index = u32;
  using Int = i32;
  using Mask = bool;
  static constexpr u32 count = 1;
  static constexpr u32 recordAlignment = 16;  ///< lets a GPU load four words at once

  /// 0, 1, 2, ...
  static DL_FN u32 numbers() { return 0; }

  /// `count` consecutive values. The column must be readable for `laneOverhang` values past its end.
  template <class T>
  static DL_FN T load(Span<const T> column, u32 first) {
    return column[first];
  }
};

template <class F>
using IndexOf = typename Lanes<F>::Index;
template <class F>
using IntOf = typename Lanes<F>::Int;
template <class F>
using MaskOf = typename Lanes<F>::Mask;

/// No back end has more lanes than this.
constexpr u32 laneOverhang = 16;

/// Sixteen bytes of any type, for gathering packed structures.
template <class F>
struct FourWords {
  IndexOf<F> word0, word1, word2, word3;
};

DL_FN bool any(bool mask) { return mask; }
/// One bit a lane.
DL_FN u32 laneBits(bool mask) { return mask ? 1U : 0U; }

DL_FN f32 laneOf(f32 value, u32 /*lane*/) { return value; }
DL_FN u32 laneOf(u32 value, u32 /*lane*/) { return value; }
DL_FN i32 laneOf(i32 value, u32 /*lane*/) { return value; }
DL_FN void setLane(f32& target, u32 /*lane*/, f32 value) { target = value; }
DL_FN void setLane(u32& target, u32 /*lane*/, u32 value) { target = value; }

/// Calls `visit(lane)` for each lane that is set, lowest first.
template <class Visit>
DL_FN void forEachLane(bool mask, Visit visit) {
  if (mask) visit(0U);
}

/// Asks a CPU to load an element into its cache; any index is harmless. GPUs hide the wait with other threads.
template <class T>
DL_FN void prefetch([[maybe_unused]] Span<T> items, [[maybe_unused]] u32 index) {
#if defined(DL_WITH_PACKS)
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the buffer
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<u64>(items.data()) + u64{index} * sizeof(T)));
#endif
}

/// Whether it pays to work out what to prefetch.
template <class F>
DL_FN constexpr bool prefetches() {
  return Lanes<F>::count > 1;
}

DL_FN u32 smallestLane(u32 value) { return value; }

DL_FN f32 gather(Span<const f32> column, u32 index) { return column[index]; }
DL_FN u32 gather(Span<const u32> column, u32 index) { return column[index]; }
DL_FN u32 gather(Span<const u8> column, u32 index) { return column[index]; }

template <template <class> class Record>
DL_FN Record<f32> gather(Span<const Record<f32>> records, u32 index) {
  return records[index];
}

template <class T>
DL_FN FourWords<f32> gatherWords(Span<const T> items, u32 index) {
  static_assert(sizeof(T) == 16 && alignof(T) == 16);
  const T item = items[index];
  FourWords<f32> words{};
  __builtin_memcpy(&words, &item, sizeof words);
  return words;
}

template <template <class> class Record>
DL_FN Record<f32> laneOf(const Record<f32>& record, u32 /*lane*/) {
  return record;
}

template <template <class> class Record>
DL_FN void setLane(Record<f32>& target, u32 /*lane*/, const Record<f32>& value) {
  target = value;
}

template <template <class> class Record>
DL_FN Record<f32> selectRecord(bool mask, const Record<f32>& yes, const Record<f32>& no) {
  Record<f32> chosen = no;
  if (mask) chosen = yes;
  return chosen;
}

}  // namespace driftline

#if defined(DL_WITH_PACKS)
#include "portable/pack.hpp"
#endif
