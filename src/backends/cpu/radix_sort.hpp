#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "backends/cpu/threads.hpp"

namespace driftline {

/// A stable sort of pairs that starts at the highest digit. Only the first pass leaves the cache, and it ends when the
/// buckets are tiny, so wide keys cost no more passes than narrow ones.
template <class Key>
class RadixSort {
 public:
  struct Pairs {
    Key* keys;
    u32* values;

    Pairs from(std::size_t first) const { return {keys + first, values + first}; }
  };

  /// `keyBits` is at least 1.
  RadixSort(u32 threads, u32 keyBits) : threads_(threads), mask_(~Key{0} >> (8 * sizeof(Key) - keyBits)) {}

  /// Overwrites `spare`.
  void sort(Pairs pairs, Pairs spare, std::size_t count) const {
    if (count < 2 * smallestPart) return sortInPlace(pairs, spare, count);

    const Partition partition(count, threads_, smallestPart);
    const Extent extent = extentInParallel(pairs, partition);
    if (extent.isSorted) return;
    const Digit digit = digitFor(extent, firstDigitBits);
    const std::vector<u32> ends = distributeInParallel(pairs, spare, partition, digit);
    const auto firstOf = [&](u32 bucket) { return bucket == 0 ? 0 : ends[bucket - 1]; };

    // A bucket that would keep one thread busy for long is shared again.
    const std::size_t crowded = threads_ == 1 ? count : std::max(count / 2 / threads_, 2 * smallestPart);
    forEachTask(threads_, digit.buckets, [&](u32 bucket) {
      const u32 first = firstOf(bucket);
      if (ends[bucket] - first <= crowded) moveSorted(spare.from(first), pairs.from(first), ends[bucket] - first);
    });
    for (u32 bucket = 0; bucket < digit.buckets; ++bucket) {
      const u32 first = firstOf(bucket);
      const std::size_t size = ends[bucket] - first;
      if (size <= crowded) continue;
      copy(threads_, spare.from(first), pairs.from(first), size);
      sort(pairs.from(first), spare.from(first), size);
    }
  }

 private:
  static constexpr std::size_t fewPairs = 24;
  static constexpr std::size_t smallestPart = 16384;
  static constexpr u32 firstDigitBits = 10;
  static constexpr u32 maxDigitBits = 12;

  struct Extent {
    Key lowest, highest;
    bool isSorted;
  };

  /// Counted from the lowest key, so that no pass is wasted on bits that all keys share.
  struct Digit {
    Key mask, lowest;
    u32 shift, buckets;

    u32 of(Key key) const { return static_cast<u32>(((key & mask) - lowest) >> shift); }
  };

  Digit digitFor(Extent extent, u32 bits) const {
    const Key range = extent.highest - extent.lowest;
    const u32 shift = std::max(static_cast<u32>(std::bit_width(range)), bits) - bits;
    return {mask_, extent.lowest, shift, static_cast<u32>(range >> shift) + 1};
  }

  Extent extentOf(const Key* keys, std::size_t count) const {
    Key previous = keys[0] & mask_;
    Extent extent{previous, previous, true};
    for (std::size_t i = 1; i < count; ++i) {
      const Key key = keys[i] & mask_;
      extent.lowest = std::min(extent.lowest, key);
      extent.highest = std::max(extent.highest, key);
      extent.isSorted &= previous <= key;
      previous = key;
    }
    return extent;
  }

  Extent extentInParallel(Pairs pairs, const Partition& partition) const {
    std::vector<Extent> parts(partition.parts());
    partition.forEach(
        [&](u32 part, std::size_t first, std::size_t end) { parts[part] = extentOf(pairs.keys + first, end - first); });
    Extent whole = parts[0];
    for (std::size_t i = 1; i < parts.size(); ++i) {
      whole = {std::min(whole.lowest, parts[i].lowest), std::max(whole.highest, parts[i].highest),
               whole.isSorted && parts[i].isSorted && whole.highest <= parts[i].lowest};
    }
    return whole;
  }

  static void countDigits(const Key* keys, std::size_t count, Digit digit, u32* counts) {
    for (std::size_t i = 0; i < count; ++i) ++counts[digit.of(keys[i])];
  }

  static void scatter(Pairs from, Pairs to, std::size_t count, Digit digit, u32* next) {
    for (std::size_t i = 0; i < count; ++i) {
      const Key key = from.keys[i];
      const u32 place = next[digit.of(key)]++;
      to.keys[place] = key;
      to.values[place] = from.values[i];
    }
  }

  /// Returns where each bucket ends.
  static std::vector<u32> distributeInParallel(Pairs from, Pairs to, const Partition& partition, Digit digit) {
    std::vector<std::vector<u32>> next(partition.parts(), std::vector<u32>(std::size_t{1} << firstDigitBits));
    partition.forEach([&](u32 part, std::size_t first, std::size_t end) {
      countDigits(from.keys + first, end - first, digit, next[part].data());
    });
    u32 place = 0;
    for (u32 bucket = 0; bucket < digit.buckets; ++bucket) {
      for (std::vector<u32>& ofPart : next) {
        const u32 size = ofPart[bucket];
        ofPart[bucket] = place;
        place += size;
      }
    }
    partition.forEach([&](u32 part, std::size_t first, std::size_t end) {
      scatter(from.from(first), to, end - first, digit, next[part].data());
    });
    return next.back();
  }

  static void copy(u32 threads, Pairs from, Pairs to, std::size_t count) {
    copyInParallel(threads, to.keys, from.keys, count * sizeof(Key));
    copyInParallel(threads, to.values, from.values, count * sizeof(u32));
  }

  /// `from` and `to` may be the same.
  void insertInOrder(Pairs from, Pairs to, std::size_t count) const {
    const Key mask = mask_;
    for (std::size_t next = 0; next < count; ++next) {
      const Key key = from.keys[next];
      const u32 value = from.values[next];
      std::size_t hole = next;
      for (; hole > 0 && (key & mask) < (to.keys[hole - 1] & mask); --hole) {
        to.keys[hole] = to.keys[hole - 1];
        to.values[hole] = to.values[hole - 1];
      }
      to.keys[hole] = key;
      to.values[hole] = value;
    }
  }

  void sortInPlace(Pairs pairs, Pairs spare, std::size_t count) const {
    copy(1, pairs, spare, count);
    moveSorted(spare, pairs, count);
  }

  /// Overwrites `from`. Each level of the recursion uses up at least five bits of the keys.
  void moveSorted(Pairs from, Pairs to, std::size_t count) const {
    if (count <= fewPairs) return insertInOrder(from, to, count);
    const Extent extent = extentOf(from.keys, count);
    if (extent.isSorted) return copy(1, from, to, count);

    // About one pair a bucket where one pass can give that, and otherwise two passes of equal width.
    const auto wanted = static_cast<u32>(std::bit_width(count));
    const bool isLastDigit = (extent.highest - extent.lowest) >> maxDigitBits == 0;
    const u32 bits = wanted <= maxDigitBits + 2 || isLastDigit ? wanted : wanted / 2;
    const Digit digit = digitFor(extent, std::min(bits, maxDigitBits));

    std::array<u32, std::size_t{1} << maxDigitBits> next;
    std::fill_n(next.begin(), digit.buckets, 0);
    countDigits(from.keys, count, digit, next.data());
    u32 place = 0;
    u32 largest = 0;
    for (u32 bucket = 0; bucket < digit.buckets; ++bucket) {
      const u32 size = next[bucket];
      next[bucket] = place;
      place += size;
      largest = std::max(largest, size);
    }
    scatter(from, to, count, digit, next.data());
    if (digit.shift == 0) return;

    for (u32 bucket = 0, first = 0; largest > fewPairs && bucket < digit.buckets; first = next[bucket++]) {
      if (next[bucket] - first > fewPairs) sortInPlace(to.from(first), from.from(first), next[bucket] - first);
    }
    insertInOrder(to, to, count);
  }

  u32 threads_;
  Key mask_;
};

}  // namespace driftline
