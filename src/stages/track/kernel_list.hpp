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
  BLOCK(ClaimHits) \
  BLOCK(JudgeTrails) \
  ITEM(CountWinnersHits) \
  BLOCK(KeepWinners) \
  ITEM(AppendOffsets)
// clang-format on
