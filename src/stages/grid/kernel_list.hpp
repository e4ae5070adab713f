#pragma once

#include "stages/grid/grid_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(FindTimeSpan) \
  ITEM(PlaceHits) \
  ITEM(FindCellStarts)
// clang-format on
