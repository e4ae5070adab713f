#pragma once

#include "stages/pads/pad_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(DivideByGains) \
  ITEM(MarkHitsAtDeadPads)
// clang-format on
