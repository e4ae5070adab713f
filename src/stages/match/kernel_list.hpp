#pragma once

#include "stages/match/flight_kernels.hpp"
#include "stages/match/index_kernels.hpp"
#include "stages/match/refit_kernel.hpp"
#include "stages/match/vertex_seed_kernels.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  ITEM(CountSlices) ITEM(CountLayerCells) ITEM(FillLayerCells) ITEM(SortLayerCells) \
  ITEM(ListProspects) ITEM(FollowLayers) ITEM(SettleBids) ITEM(MarkGlobalTracks) ITEM(RefitGlobalTracks) \
  ITEM(PlaceAtBeam) ITEM(MarkBeamCells) ITEM(WeighBeamCells) ITEM(MarkVertexSeeds) ITEM(SeedVertices) \
  ITEM(AssignVertices) ITEM(SumVertices) ITEM(SolveVertices) \
  ITEM(SumStartTimes) ITEM(TimeFlights) ITEM(RetimeVertices) ITEM(AdoptVertexTimes)
// clang-format on
