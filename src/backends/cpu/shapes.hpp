// How one CPU thread runs each shape of kernel. Each works on its own copy of the kernel, so that the compiler can keep
// its members in registers across stores.
#pragma once

#include "backends/cpu/cpu_kernel.hpp"
#include "portable/block.hpp"
#include "portable/groups.hpp"
#include "portable/lanes.hpp"

#if defined(DL_WITH_AVX512)
#define DL_CPU_VARIANT avx512_kernels
#elif defined(DL_WITH_PACKS)
#define DL_CPU_VARIANT simd_kernels
#else
#define DL_CPU_VARIANT scalar_kernels
#endif

namespace driftline::DL_CPU_VARIANT {

#if defined(DL_WITH_PACKS)
using CpuFloat = Floats;
#else
using CpuFloat = f32;
#endif

template <class Work>
DL_FN void forEachItem(Chunks& chunks, Work work) {
  u32 first = 0;
  u32 end = 0;
  while (chunks.take(first, end)) {
    for (u32 item = first; item < end; ++item) work(item);
  }
}

template <class Kernel>
__attribute__((flatten)) static void runItems(const void* object, Chunks& chunks) {
  const Kernel kernel = *static_cast<const Kernel*>(object);
  forEachItem(chunks, [&](u32 item) DL_LAMBDA { kernel(item); });
}

template <class Kernel>
__attribute__((flatten)) static void runLanes(const void* object, Chunks& chunks) {
  const Kernel kernel = *static_cast<const Kernel*>(object);
  constexpr u32 width = Lanes<CpuFloat>::count;
  u32 first = 0;
  u32 end = 0;
  // A pack belongs to the chunk that holds its first item.
  while (chunks.take(first, end)) {
    for (u32 pack = groupsOf(first, width); pack < groupsOf(end, width); ++pack)
      kernel.template run<CpuFloat>(pack * width);
  }
}

template <class Kernel>
__attribute__((flatten)) static void runBlocks(const void* object, Chunks& chunks) {
  static_assert(sizeof(typename Kernel::Shared) <= maxSharedBytes);
  const Kernel kernel = *static_cast<const Kernel*>(object);
  typename Kernel::Shared shared;
  forEachItem(chunks, [&](u32 item) DL_LAMBDA { kernel.run(Block(0, 1), shared, item); });
}

#if defined(DL_WITH_PACKS)

/// Lanes are refilled across chunks, so they fall idle only once in each thread, at the end of the launch.
template <class Kernel>
__attribute__((flatten)) static void runWalks(const void* object, Chunks& chunks) {
  const Kernel kernel = *static_cast<const Kernel*>(object);
  u32 next = 0;
  u32 end = 0;
  if (!chunks.take(next, end)) return;

  constexpr u32 allLanes = (1U << packWidth) - 1;
  typename Kernel::template State<Floats> states{};
  u32 items[packWidth] = {};
  u32 live = 0;
  u32 toFill = allLanes;
  bool isFirst = true;
  while (true) {
    for (; toFill != 0 && (next < end || chunks.take(next, end)); toFill &= toFill - 1) {
      const auto lane = static_cast<u32>(__builtin_ctz(toFill));
      items[lane] = next;
      setLane(states, lane, kernel.start(next++));
      live |= 1U << lane;
    }
    if (live == 0) return;
    // A lane that gets no item at all must still hold valid indices.
    for (; isFirst && toFill != 0; toFill &= toFill - 1)
      setLane(states, static_cast<u32>(__builtin_ctz(toFill)), laneOf(states, 0));
    isFirst = false;

    const PackMask mask = ((Indices(live) >> Lanes<Floats>::numbers()) & 1U) != 0U;
    do {
      toFill = live & ~kernel.template step<Floats>(states, mask).asBits();
    } while (toFill == 0);

    live &= ~toFill;
    for (u32 done = toFill; done != 0; done &= done - 1) {
      const auto lane = static_cast<u32>(__builtin_ctz(done));
      kernel.finish(items[lane], laneOf(states, lane));
    }
  }
}

#else

template <class Kernel>
__attribute__((flatten)) static void runWalks(const void* object, Chunks& chunks) {
  const Kernel kernel = *static_cast<const Kernel*>(object);
  forEachItem(chunks, [&](u32 item) DL_LAMBDA {
    auto state = kernel.start(item);
    while (kernel.template step<f32>(state, true)) {
    }
    kernel.finish(item, state);
  });
}

#endif

}  // namespace driftline::DL_CPU_VARIANT
