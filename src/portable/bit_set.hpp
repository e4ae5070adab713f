#pragma once

#include "portable/types.hpp"

namespace driftline {

/// A set of the numbers below `Size`, for kernels and constant expressions alike.
template <u32 Size>
class BitSet {
 public:
  constexpr BitSet() = default;

  template <class... Members>
  static DL_FN constexpr BitSet of(Members... members) {
    BitSet set;
    (set.insert(static_cast<u32>(members)), ...);
    return set;
  }

  DL_FN constexpr void insert(u32 member) { words_[member / 32] |= 1U << (member % 32); }
  DL_FN constexpr void erase(u32 member) { words_[member / 32] &= ~(1U << (member % 32)); }
  DL_FN constexpr bool contains(u32 member) const { return ((words_[member / 32] >> (member % 32)) & 1U) != 0; }

  DL_FN constexpr u32 count() const {
    u32 members = 0;
    for (u32 word = 0; word < wordCount; ++word) {
      for (u32 rest = words_[word]; rest != 0; rest &= rest - 1) ++members;
    }
    return members;
  }
  DL_FN constexpr bool empty() const { return *this == BitSet(); }

  DL_FN constexpr BitSet operator|(BitSet other) const {
    for (u32 word = 0; word < wordCount; ++word) other.words_[word] |= words_[word];
    return other;
  }
  DL_FN constexpr BitSet operator&(BitSet other) const {
    for (u32 word = 0; word < wordCount; ++word) other.words_[word] &= words_[word];
    return other;
  }
  DL_FN constexpr BitSet operator~() const {
    BitSet rest;
    for (u32 word = 0; word < wordCount; ++word) rest.words_[word] = ~words_[word];
    rest.words_[wordCount - 1] &= ~0U >> (32 * wordCount - Size);
    return rest;
  }
  DL_FN constexpr bool operator==(BitSet other) const {
    for (u32 word = 0; word < wordCount; ++word) {
      if (words_[word] != other.words_[word]) return false;
    }
    return true;
  }
  DL_FN constexpr bool operator!=(BitSet other) const { return !(*this == other); }

 private:
  static constexpr u32 wordCount = (Size + 31) / 32;
  u32 words_[wordCount] = {};
};

}  // namespace driftline
