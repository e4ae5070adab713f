#pragma once

#include "stages/order/order_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(NumberClusters) \
  ITEM(KeyClusters) \
  ITEM(GatherClusters) \
  ITEM(SortTiedClusters) \
  ITEM(GatherPoints) \
  ITEM(FindRowStarts) \
  ITEM(LookUpInputIndices)
// clang-format on
