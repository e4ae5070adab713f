// Exact integer operations on one lane or on a pack, for coders that give each lane a stream of its own.
#pragma once

#include "portable/lanes.hpp"

namespace driftline {

/// Rounds towards zero. The divisor must be positive.
DL_FN i32 divide(i32 dividend, i32 divisor) { return dividend / divisor; }

DL_FN u32 gatherShort(Span<const u16> column, u32 index) { return column[index]; }
/// The value after the one at `index` comes in the high half.
DL_FN u32 gatherShortPair(Span<const u16> column, u32 index) { return column[index] | u32{column[index + 1]} << 16U; }

/// Stores the lanes that are set. The others may be stored too, so every index must name a place that is free.
template <class T>
DL_FN void scatterAtLeast(bool mask, Span<T> column, u32 index, u32 value) {
  if (mask) column[index] = static_cast<T>(value);
}

template <class T>
DL_FN void scatterWords(bool mask, Span<T> items, u32 index, const FourWords<f32>& words) {
  static_assert(sizeof(T) == 16 && alignof(T) == 16);
  T item{};
  __builtin_memcpy(&item, &words, sizeof item);
  if (mask) items[index] = item;
}

/// Stores one value a lane, consecutively.
DL_FN void storeLanes(Span<u32> column, u32 first, u32 value) { column[first] = value; }

#if defined(DL_WITH_PACKS)

DL_FN Ints divide(Ints dividend, Ints divisor) { return Ints(registers::quotient(dividend.lanes, divisor.lanes)); }

DL_FN Indices bitWidth(Indices value) {
  // Clearing the bit below the highest keeps the conversion from rounding up to the next power of two.
  const Indices halved = value >> 1U;
  const Indices exponent = bitsOf(toFloat(asSigned(halved ^ (halved & (halved >> 1U))))) >> 23U;
  return select(value < 2U, value, exponent - 125U);
}

DL_FN Indices gatherShort(Span<const u16> column, Indices index) { return gatherAs<u32>(column, index); }
DL_FN Indices gatherShortPair(Span<const u16> column, Indices index) {
  return Indices(registers::gatheredPairs(column.data(), index.lanes));
}

template <class T>
DL_FN void scatterAtLeast(PackMask /*mask*/, Span<T> column, Indices index, Indices value) {
  DL_UNROLL
  for (u32 lane = 0; lane < packWidth; ++lane) column[laneOf(index, lane)] = static_cast<T>(laneOf(value, lane));
}

template <class T>
DL_FN void scatterWords(PackMask mask, Span<T> items, Indices index, const FourWords<Floats>& words) {
  forEachLane(mask, [&](u32 lane) DL_LAMBDA {
    const u32 four[] = {laneOf(words.word0, lane), laneOf(words.word1, lane), laneOf(words.word2, lane),
                        laneOf(words.word3, lane)};
    __builtin_memcpy(&items[laneOf(index, lane)], four, sizeof(T));
  });
}

DL_FN void storeLanes(Span<u32> column, u32 first, Indices value) {
  __builtin_memcpy(column.data() + first, &value, sizeof value);
}

#endif

}  // namespace driftline
