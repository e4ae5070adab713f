#pragma once

#include "stages/merge/merge_kernels.hpp"

#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK)                                                       \
  ITEM(KeyInnerEnds)                                                                                   \
  ITEM(SketchInnerEnds) ITEM(FindColumnStarts) ITEM(OfferJoins) ITEM(AcceptJoins) ITEM(CountChainHits) \
      ITEM(JoinChains)
