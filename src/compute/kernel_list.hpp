#pragma once

#include "compute/compact_kernels.hpp"

#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(MaskFlags)                                \
  ITEM(ListMaskedIndices)
