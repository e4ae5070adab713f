// Compaction in groups of 32 flags: a mask and a count for each, a scan, then the indices.
#pragma once

#include "portable/scalar.hpp"
#include "portable/span.hpp"

namespace driftline {

constexpr u32 flagsPerMask = 32;

struct MaskFlags {
  Span<const u8> flags;
  Span<u32> masks;
  Span<u32> counts;

  DL_FN void operator()(u32 group) const {
    const u32 first = group * flagsPerMask;
    const u32 size = min(flagsPerMask, flags.size() - first);
    u32 mask = 0;
    u32 count = 0;
    if (size == flagsPerMask && reinterpret_cast<u64>(flags.data()) % 8 == 0) {
      DL_UNROLL
      for (u32 at = 0; at < flagsPerMask; at += 8) {
        constexpr u64 ones = 0x0101010101010101UL;
        const u64 eight = *reinterpret_cast<const u64*>(&flags[first + at]);
        const u64 areSet = ((((eight & (0x7F * ones)) + 0x7F * ones) | eight) >> 7U) & ones;
        // Each product collects in its top byte: the eight bits side by side, and their sum.
        mask |= static_cast<u32>((areSet * 0x0102040810204080UL) >> 56U) << at;
        count += static_cast<u32>((areSet * ones) >> 56U);
      }
    } else {
      for (u32 at = 0; at < size; ++at) {
        const u32 isSet = flags[first + at] != 0 ? 1 : 0;
        mask |= isSet << at;
        count += isSet;
      }
    }
    masks[group] = mask;
    counts[group] = count;
  }
};

struct ListMaskedIndices {
  Span<const u32> masks;
  Span<const u32> offsets;
  Span<u32> indices;

  DL_FN void operator()(u32 group) const {
    u32 next = offsets[group];
    for (u32 mask = masks[group]; mask != 0; mask &= mask - 1) {
      indices[next++] = group * flagsPerMask + bitWidth(mask & (0U - mask)) - 1;
    }
  }
};

}  // namespace driftline
