#pragma once

#include "stages/sweep/sweep_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(MarkSteepEnds) \
  LANES(SweepEnds) \
  ITEM(DropLostHits) \
  ITEM(CountSweptHits) \
  BLOCK(ListSweptHits)
// clang-format on
