// How a GPU runs each shape of kernel.
#pragma once

#include "backends/gpu/gpu_kernel.hpp"
#include "portable/atomics.hpp"
#include "portable/block.hpp"

namespace driftline::gpu_kernels {

#if defined(__HIPCC__)
constexpr GpuFamily compiledFamily = GpuFamily::amd;
// HIP's second bound counts wavefronts on each of a compute unit's four SIMDs, and not blocks.
#define DL_LAUNCH_BOUNDS(tuning) __launch_bounds__(tuning.blockSize, (tuning.minBlocks * tuning.blockSize + 255) / 256)
#define DL_PARAMETER const
__device__ inline u32 lanesWhere(bool condition) { return __popcll(__ballot(condition)); }
#else
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
constexpr GpuFamily compiledFamily = GpuFamily::nvidiaHopper;
#else
constexpr GpuFamily compiledFamily = GpuFamily::nvidia;
#endif
#define DL_LAUNCH_BOUNDS(tuning) __launch_bounds__(tuning.blockSize, tuning.minBlocks)
// Otherwise each thread copies a kernel that holds an array to its stack.
#define DL_PARAMETER const __grid_constant__
__device__ inline u32 lanesWhere(bool condition) { return __popc(__ballot_sync(~0U, condition)); }
#endif

/// Not a template argument of the functions below: their names must be the same for every family.
template <class Kernel>
struct Tuned;

template <class Work>
__device__ inline void forThreadItems(GpuLaunch launch, Work work) {
  u64 item = u64{blockIdx.x} * blockDim.x * launch.itemsPerThread + threadIdx.x;
#pragma unroll 1
  for (u32 turn = 0; turn < launch.itemsPerThread && item < launch.count; ++turn, item += blockDim.x) {
    work(static_cast<u32>(item));
  }
}

template <class Kernel>
__global__ void DL_LAUNCH_BOUNDS(Tuned<Kernel>::tuning) runItems(DL_PARAMETER Kernel kernel, GpuLaunch launch) {
  forThreadItems(launch, [&](u32 item) { kernel(item); });
}

template <class Kernel>
__global__ void DL_LAUNCH_BOUNDS(Tuned<Kernel>::tuning) runLanes(DL_PARAMETER Kernel kernel, GpuLaunch launch) {
  forThreadItems(launch, [&](u32 item) { kernel.template run<f32>(item); });
}

template <class Kernel>
__global__ void DL_LAUNCH_BOUNDS(Tuned<Kernel>::tuning) runBlocks(DL_PARAMETER Kernel kernel, GpuLaunch launch) {
  using Shared = typename Kernel::Shared;
  static_assert(sizeof(Shared) <= maxSharedBytes && alignof(Shared) <= 16);
  __shared__ __attribute__((aligned(16))) u8 shared[sizeof(Shared)];
  for (u64 item = blockIdx.x; item < launch.count; item += gridDim.x) {
    kernel.run(Block(threadIdx.x, blockDim.x), *reinterpret_cast<Shared*>(shared), static_cast<u32>(item));
    __syncthreads();
  }
}

/// Each thread starts with the item of its own number. If the grid is smaller than the launch, idle lanes then take
/// further items from a counter. They wait for each other, because starting and finishing hold up the whole warp.
template <class Kernel>
__global__ void DL_LAUNCH_BOUNDS(Tuned<Kernel>::tuning) runWalks(DL_PARAMETER Kernel kernel, GpuLaunch launch) {
  const u64 threads = u64{gridDim.x} * blockDim.x;
  u64 item = u64{blockIdx.x} * blockDim.x + threadIdx.x;
  bool itemsAreLeft = threads < launch.count;
  bool live = false;
  typename Kernel::template State<f32> state{};
  while (true) {
    const bool hasItem = item < launch.count;
    if (hasItem && !live) state = kernel.start(static_cast<u32>(item));
    live = hasItem;

    const u32 enoughIdle = itemsAreLeft ? launch.refillIdleLanes : warpSize;
    do {
      if (live) live = kernel.template step<f32>(state, true);
    } while (lanesWhere(!live) < enoughIdle);

    if (hasItem && !live) kernel.finish(static_cast<u32>(item), state);
    if (!itemsAreLeft) return;
    if (!live) item = threads + addGlobal(launch.itemsTaken, u64{1});
    itemsAreLeft = lanesWhere(item >= launch.count) == 0;
  }
}

}  // namespace driftline::gpu_kernels
