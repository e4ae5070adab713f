// How kernels are launched on each family of GPU. Nothing here changes a result.
#pragma once

#include "portable/types.hpp"

namespace driftline {

enum class GpuFamily {
  nvidia,        ///< before Hopper
  nvidiaHopper,  ///< compute capability 9 and later
  amd,           ///< 64 threads a wavefront
  openCl,
};

enum class KernelShape { item, lanes, walk, block };

struct Tuning {
  u32 blockSize;            ///< a multiple of the warp or wavefront
  u32 minBlocks = 1;        ///< to fit on one multiprocessor; more leave each thread fewer registers
  u32 itemsPerThread = 1;   ///< ITEM and LANES
  u32 refillIdleLanes = 0;  ///< WALK: a warp takes new items when so many of its lanes are idle; 0: never
};

struct TuningRow {
  GpuFamily family;
  const char* kernelName;  ///< as in its kernel list; "" for the family's other kernels
  Tuning tuning;
};

/// The first row that matches counts.
constexpr TuningRow tuningTable[] = {
    {GpuFamily::nvidiaHopper, "MarkPeakDigits", {.blockSize = 128, .minBlocks = 7}},
    {GpuFamily::nvidiaHopper, "MeasureClusters", {.blockSize = 64, .minBlocks = 7}},
    {GpuFamily::nvidiaHopper, "ClaimHits", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "JudgeTrails", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "KeepWinners", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "ReorderSegments", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "StartSweeps", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "ClaimSweptHits", {.blockSize = 32}},
    {GpuFamily::nvidiaHopper, "KeepFitted", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "JoinHits", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "ListSweptHits", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "ClaimClusters", {.blockSize = 64}},
    {GpuFamily::nvidiaHopper, "LinkTracks", {.blockSize = 32}},
    {GpuFamily::nvidiaHopper, "MeasureChains", {.blockSize = 128}},
    {GpuFamily::nvidiaHopper, "ListChains", {.blockSize = 128}},
    {GpuFamily::nvidiaHopper, "SweepEnds", {.blockSize = 32}},
    {GpuFamily::nvidiaHopper, "FollowSeeds", {.blockSize = 64, .minBlocks = 8, .refillIdleLanes = 8}},
    {GpuFamily::nvidiaHopper, "", {.blockSize = 128, .refillIdleLanes = 8}},
    {GpuFamily::nvidia, "", {.blockSize = 128, .refillIdleLanes = 8}},
    {GpuFamily::amd, "", {.blockSize = 256, .refillIdleLanes = 16}},
    {GpuFamily::openCl, "", {.blockSize = 64}},
};

constexpr bool isSameName(const char* a, const char* b) { return *a == *b && (*a == 0 || isSameName(a + 1, b + 1)); }

constexpr Tuning tuningFor(GpuFamily family, const char* kernelName) {
  for (const TuningRow& row : tuningTable) {
    if (row.family == family && (row.kernelName[0] == 0 || isSameName(row.kernelName, kernelName))) return row.tuning;
  }
  return {.blockSize = 64};
}

}  // namespace driftline
