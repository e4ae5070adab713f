// ADC samples as kernels see them.
#pragma once

#include "portable/span.hpp"

namespace driftline {

struct DigitView {
  Span<const u8> sector, row;
  Span<const u16> pad;
  Span<const u32> time;
  Span<const u16> adc;

  DL_FN u32 size() const { return sector.size(); }
  DL_FN u32 rowName(u32 index) const { return u32{sector[index]} << 8U | row[index]; }

  /// Canonical order is by this, which is sector, row, time and pad, and then by `adc`.
  DL_FN u64 cell(u32 index) const { return u64{rowName(index)} << 36U | u64{time[index]} << 10U | pad[index]; }
  static constexpr u32 cellBits = 52;
};

struct DigitTarget {
  Span<u8> sector, row;
  Span<u16> pad;
  Span<u32> time;
  Span<u16> adc;

  DL_FN void put(u32 index, u64 cell, u32 counts) const {
    sector[index] = static_cast<u8>(cell >> 44U);
    row[index] = static_cast<u8>(cell >> 36U);
    time[index] = static_cast<u32>(cell >> 10U) & 0x3FFFFFFU;
    pad[index] = static_cast<u16>(cell & 0x3FFU);
    adc[index] = static_cast<u16>(counts);
  }
};

}  // namespace driftline
