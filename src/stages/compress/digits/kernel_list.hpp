#pragma once

#include "stages/compress/digits/digit_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(SumDigits) ITEM(FindImageWidths) ITEM(MakeDigitTokens) ITEM(RestoreDigits) \
  LANES(CountDigitSymbols) LANES(EncodeDigitStreams) LANES(DecodeDigitStreams)
// clang-format on
