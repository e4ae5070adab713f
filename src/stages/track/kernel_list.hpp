#pragma once

#include "stages/track/claim_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(CountFreeHits) \
  ITEM(CopyFreeHits) \
  LANES(LinkHits) \
  ITEM(MarkChainStarts) \
  ITEM(FitSeeds) \
  WALK(FollowSeeds) \
  ITEM(ClaimHits) \
  ITEM(JudgeTrails) \
  ITEM(CountWinnersHits) \
  ITEM(KeepWinners) \
  ITEM(SettleClaims) \
  ITEM(AppendOffsets)
// clang-format on
