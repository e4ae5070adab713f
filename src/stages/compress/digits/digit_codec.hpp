// Lossless coding of digits.
#pragma once

#include <optional>
#include <vector>

#include "event/device_digits.hpp"
#include "stages/compress/digits/coded_digits.hpp"

namespace driftline {

struct CompressedDigits {
  DigitCodingHeader header;
  std::vector<u8> tables;
  std::vector<u8> streamSizes;
  std::vector<Buffer<u16>> streams;  ///< to be joined
};

/// Gives nothing unless the digits are in canonical order, which it finds out on its way.
std::optional<CompressedDigits> compressDigits(Queue& queue, DigitView digits);

/// Throws Error unless `coded` holds digits in canonical order that match its checksum.
DeviceDigits decompressDigits(Queue& queue, const CodedDigits& coded);

}  // namespace driftline
