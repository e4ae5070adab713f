// The streams' sizes in 16-bit words, each stored as its difference from the one before.
#pragma once

#include "entropy/bit_io.hpp"

namespace driftline {

constexpr u32 streamSizeOrder = 6;

inline std::vector<u8> storeStreamSizes(std::span<const u32> sizes) {
  BitWriter out;
  u32 before = 0;
  for (const u32 size : sizes) {
    out.golomb(foldSign(static_cast<i32>(size - before)), streamSizeOrder);
    before = size;
  }
  return std::move(out).finish();
}

/// Where each stream starts, and the last ends. Throws unless the streams fill exactly `bytes`.
inline std::vector<u32> expandStreamOffsets(std::span<const u8> stored, u32 streams, u64 bytes) {
  BitReader in(stored);
  std::vector<u32> offsets{0};
  i64 size = 0;
  for (u32 stream = 0; stream < streams; ++stream) {
    size += unfoldSign(in.golomb(streamSizeOrder));
    if (size < 2 || offsets.back() + size > noIndex) throw Error("a stream has an impossible size");
    offsets.push_back(static_cast<u32>(offsets.back() + size));
  }
  in.expectEnd();
  if (2 * u64{offsets.back()} != bytes) throw Error("the streams' sizes do not add up");
  return offsets;
}

}  // namespace driftline
