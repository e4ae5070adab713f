#pragma once

#include "stages/track/claim_kernels.hpp"

#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK)                                                                    \
  ITEM(FindTimeSpan)                                                                                                \
  ITEM(PlaceHits) ITEM(FindCellStarts) ITEM(CountFreeHits) ITEM(CopyFreeHits) LANES(LinkHits) ITEM(MarkChainStarts) \
      ITEM(FitSeeds) WALK(FollowSeeds) ITEM(ClaimHits) ITEM(JudgeTrails) ITEM(CountWinnersHits) ITEM(KeepWinners)   \
          ITEM(SettleClaims) ITEM(AppendOffsets)
