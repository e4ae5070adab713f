#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "support/threads.hpp"

namespace driftline {

/// A stable sort of pairs. One pass by the highest digit cuts them into buckets that fit the cache. Each is then sorted
/// by just enough further digits to tell most of its keys apart, so wide keys cost no more passes than narrow ones.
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
    if (count < 2 * smallestPart) return sortByThread(pairs, spare, pairs, count);

    const Partition partition(count, threads_, smallestPart);
    const Survey survey = surveyInParallel(pairs, partition);
    if (survey.isSorted) return;
    const Digit digit = highestDigit(survey.varying, std::clamp(widthOf(count / bucketSize), 6U, maxDigitBits));
    const Places ends = distributeInParallel(pairs, spare, partition, digit);
    const auto firstOf = [&](u32 bucket) { return bucket == 0 ? 0 : ends[bucket - 1]; };

    // A bucket that would keep one thread busy for long, or outgrow the cache, is cut again.
    const std::size_t crowded = std::clamp(count / 2 / threads_, 2 * smallestPart, 32 * smallestPart);
    forEachTask(threads_, digit.buckets, [&](u32 bucket) {
      const u32 first = firstOf(bucket);
      const u32 size = ends[bucket] - first;
      if (size <= crowded) sortByThread(spare.from(first), pairs.from(first), pairs.from(first), size);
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
  static constexpr std::size_t fewPairs = 16;
  static constexpr std::size_t smallestPart = 16384;
  static constexpr std::size_t bucketSize = 4096;
  static constexpr u32 maxDigitBits = 11;

  using Places = std::array<u32, std::size_t{1} << maxDigitBits>;

  struct Survey {
    Key varying;  ///< the bits in which not all keys agree
    bool isSorted;
  };

  struct Digit {
    u32 shift, buckets;

    u32 of(Key key) const { return static_cast<u32>(key >> shift) & (buckets - 1); }
    Key bitsBelow() const { return (Key{1} << shift) - 1; }
  };

  static u32 widthOf(u64 number) { return static_cast<u32>(std::bit_width(number)); }

  /// At most `bits` wide, and from one varying bit to another.
  static Digit highestDigit(Key varying, u32 bits) {
    const u32 end = widthOf(varying);
    const u32 lowest = end - std::min(bits, end);
    const u32 shift = lowest + static_cast<u32>(std::countr_zero(varying >> lowest));
    return {shift, 1U << (end - shift)};
  }

  Survey surveyOf(const Key* keys, std::size_t count) const {
    const Key mask = mask_;
    std::size_t sorted = 1;
    while (sorted < count && (keys[sorted - 1] & mask) <= (keys[sorted] & mask)) ++sorted;
    Key varying = 0;
#pragma omp simd reduction(| : varying)
    for (std::size_t i = 0; i < count; ++i) varying |= keys[i] ^ keys[0];
    return {varying & mask, sorted == count};
  }

  Survey surveyInParallel(Pairs pairs, const Partition& partition) const {
    std::vector<Survey> parts(partition.parts());
    partition.forEach([&](u32 part, std::size_t first, std::size_t end) {
      const std::size_t overlapping = part == 0 ? first : first - 1;
      parts[part] = surveyOf(pairs.keys + overlapping, end - overlapping);
    });
    Survey whole{0, true};
    for (const Survey& part : parts) whole = {whole.varying | part.varying, whole.isSorted && part.isSorted};
    return whole;
  }

  static void countDigits(const Key* keys, std::size_t count, Digit digit, Places& counts) {
    std::fill_n(counts.begin(), digit.buckets, 0);
    for (std::size_t i = 0; i < count; ++i) ++counts[digit.of(keys[i])];
  }

  /// Turns each part's counts into the places where its pairs go.
  static void assignPlaces(Places* parts, u32 partCount, Digit digit) {
    u32 place = 0;
    for (u32 bucket = 0; bucket < digit.buckets; ++bucket) {
      for (u32 part = 0; part < partCount; ++part) {
        const u32 size = parts[part][bucket];
        parts[part][bucket] = place;
        place += size;
      }
    }
  }

  /// The processor does not foresee a thousand streams, so beyond the cache it is told of each one's next line.
  template <bool Prefetches>
  static void scatter(Pairs from, Pairs to, std::size_t count, Digit digit, Places& next) {
    for (std::size_t i = 0; i < count; ++i) {
      const Key key = from.keys[i];
      const u32 place = next[digit.of(key)]++;
      to.keys[place] = key;
      to.values[place] = from.values[i];
      if (Prefetches) {
        __builtin_prefetch(reinterpret_cast<const u8*>(to.keys + place) + 64, 1, 2);
        __builtin_prefetch(reinterpret_cast<const u8*>(to.values + place) + 64, 1, 2);
      }
    }
  }

  /// Returns where each bucket ends.
  static Places distributeInParallel(Pairs from, Pairs to, const Partition& partition, Digit digit) {
    std::vector<Places> next(partition.parts());
    partition.forEach([&](u32 part, std::size_t first, std::size_t end) {
      countDigits(from.keys + first, end - first, digit, next[part]);
    });
    assignPlaces(next.data(), partition.parts(), digit);
    partition.forEach([&](u32 part, std::size_t first, std::size_t end) {
      scatter<true>(from.from(first), to, end - first, digit, next[part]);
    });
    return next.back();
  }

  static void distribute(Pairs from, Pairs to, std::size_t count, Digit digit) {
    Places next;
    countDigits(from.keys, count, digit, next);
    assignPlaces(&next, 1, digit);
    scatter<false>(from, to, count, digit, next);
  }

  static void copy(u32 threads, Pairs from, Pairs to, std::size_t count) {
    if (from.keys == to.keys) return;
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

  /// Overwrites both sides, of which `result` is one.
  void sortByThread(Pairs pairs, Pairs spare, Pairs result, std::size_t count) const {
    if (count <= fewPairs) return insertInOrder(pairs, result, count);
    const Survey survey = surveyOf(pairs.keys, count);
    if (survey.isSorted) return copy(1, pairs, result, count);

    // With eight times as many values of the digits as there are pairs, few pairs stay tied.
    const u32 wantedBits = widthOf(count) + 3;
    const u32 digitBits = std::min(maxDigitBits, widthOf(count) + 1);
    std::array<Digit, 3> digits{};
    u32 passes = 0;
    Key rest = survey.varying;
    for (u32 bits = 0; passes < digits.size() && rest != 0 && bits < wantedBits; ++passes) {
      digits[passes] = highestDigit(rest, digitBits);
      bits += widthOf(digits[passes].buckets) - 1;
      rest &= digits[passes].bitsBelow();
    }
    while (passes-- > 0) {
      distribute(pairs, spare, count, digits[passes]);
      std::swap(pairs, spare);
    }
    if (rest == 0) return copy(1, pairs, result, count);
    sortLongTies(pairs, spare, count, survey.varying & ~rest);
    insertInOrder(pairs, result, count);
  }

  /// Sorts each run of more than a few pairs whose keys agree in `sortedBits`.
  void sortLongTies(Pairs pairs, Pairs spare, std::size_t count, Key sortedBits) const {
    const auto areTied = [&](std::size_t a, std::size_t b) {
      return ((pairs.keys[a] ^ pairs.keys[b]) & sortedBits) == 0;
    };
    for (std::size_t first = 0; first + fewPairs < count; ++first) {
      if (!areTied(first, first + fewPairs)) continue;
      std::size_t end = first + fewPairs;
      while (end < count && areTied(first, end)) ++end;
      sortByThread(pairs.from(first), spare.from(first), pairs.from(first), end - first);
      first = end - 1;
    }
  }

  u32 threads_;
  Key mask_;
};

}  // namespace driftline
