#pragma once

#include "event/crowding_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(CountCrowds) \
  ITEM(ListCrowds)
// clang-format on
