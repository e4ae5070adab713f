// Bits and small numbers in host memory, lowest bit first.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "portable/types.hpp"
#include "support/error.hpp"

namespace driftline {

inline u32 foldSign(i32 value) { return value < 0 ? 2 * ~static_cast<u32>(value) + 1 : 2 * static_cast<u32>(value); }
inline i32 unfoldSign(u32 value) { return static_cast<i32>(value % 2 == 0 ? value / 2 : ~(value / 2)); }

class BitWriter {
 public:
  /// `value` has at most `count` bits, and `count` is at most 32.
  void bits(u32 value, u32 count) {
    pending_ |= u64{value} << pendingBits_;
    for (pendingBits_ += count; pendingBits_ >= 8; pendingBits_ -= 8, pending_ >>= 8U) {
      bytes_.push_back(static_cast<u8>(pending_));
    }
  }

  /// Exponential Golomb code, for values below 2^30.
  void golomb(u32 value, u32 order) {
    const u32 shifted = value + (1U << order);
    const u32 width = std::bit_width(shifted) - 1;
    bits(1U << (width - order), width - order + 1);
    bits(shifted - (1U << width), width);
  }

  std::vector<u8> finish() && {
    bits(0, 7);
    return std::move(bytes_);
  }

 private:
  std::vector<u8> bytes_;
  u64 pending_ = 0;
  u32 pendingBits_ = 0;
};

/// Throws at the end of its bytes.
class BitReader {
 public:
  explicit BitReader(std::span<const u8> bytes) : bytes_(bytes) {}

  u32 bits(u32 count) {
    for (; pendingBits_ < count; pendingBits_ += 8) {
      if (next_ == bytes_.size()) throw Error("a table ends too soon");
      pending_ |= u64{bytes_[next_++]} << pendingBits_;
    }
    const u32 value = static_cast<u32>(pending_ & ((u64{1} << count) - 1));
    pending_ >>= count;
    pendingBits_ -= count;
    return value;
  }

  u32 golomb(u32 order) {
    u32 width = order;
    while (bits(1) == 0) {
      if (++width > 30) throw Error("a table holds a number that is too large");
    }
    return (1U << width) + bits(width) - (1U << order);
  }

  void expectEnd() const {
    if (next_ != bytes_.size() || pending_ != 0) throw Error("a table is longer than its content");
  }

 private:
  std::span<const u8> bytes_;
  std::size_t next_ = 0;
  u64 pending_ = 0;
  u32 pendingBits_ = 0;
};

}  // namespace driftline
