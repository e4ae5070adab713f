#pragma once

#include "stages/dedx/dedx_kernel.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(EstimateDedx)
// clang-format on
