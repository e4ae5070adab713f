// How one CPU thread runs each shape of kernel. Each works on its own copy of the kernel, so that the compiler can keep
// its members in registers across stores.
#pragma once

#include "backends/cpu/cpu_kernel.hpp"
#include "portable/block.hpp"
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
  forEachItem(chunks, [&](u32 item) DL_LAMBDA { kernel.template run<CpuFloat>(item); });
}

template <class Kernel>
__attribute__((flatten)) static void runBlocks(const void* object, Chunks& chunks) {
  static_assert(sizeof(typename Kernel::Shared) <= maxSharedBytes);
  const Kernel kernel = *static_cast<const Kernel*>(object);
  typename Kernel::Shared shared;
  forEachItem(chunks, [&](u32 item) DL_LAMBDA { kernel.run(Block(0, 1), shared, item); });
}

#if defined(DL_WITH_PACKS)

/// The lanes' states side by side: word w of lane l is word `packWidth * w + l` of the whole.
template <class Kernel>
struct WalkLanes {
  using Narrow = typename Kernel::template State<f32>;
  using Wide = typename Kernel::template State<Floats>;
  static_assert(sizeof(Wide) == packWidth * sizeof(Narrow), "a WALK kernel's State must be a record");

  Wide states;
  u32 items[packWidth];

  DL_FN void put(u32 lane, const Narrow& state) {
    DL_UNROLL
    for (u64 byte = 0; byte < sizeof(Narrow); byte += 4) {
      __builtin_memcpy(reinterpret_cast<u8*>(&states) + byte * packWidth + u64{4} * lane,
                       reinterpret_cast<const u8*>(&state) + byte, 4);
    }
  }

  DL_FN Narrow get(u32 lane) const {
    Narrow state;
    DL_UNROLL
    for (u64 byte = 0; byte < sizeof(Narrow); byte += 4) {
      __builtin_memcpy(reinterpret_cast<u8*>(&state) + byte,
                       reinterpret_cast<const u8*>(&states) + byte * packWidth + u64{4} * lane, 4);
    }
    return state;
  }
};

/// Lanes are refilled across chunks, so they fall idle only once in each thread, at the end of the launch.
template <class Kernel>
__attribute__((flatten)) static void runWalks(const void* object, Chunks& chunks) {
  const Kernel kernel = *static_cast<const Kernel*>(object);
  u32 next = 0;
  u32 end = 0;
  if (!chunks.take(next, end)) return;

  constexpr u32 allLanes = (1U << packWidth) - 1;
  WalkLanes<Kernel> lanes{};
  u32 live = 0;
  u32 toFill = allLanes;
  bool isFirst = true;
  while (true) {
    for (; toFill != 0 && (next < end || chunks.take(next, end)); toFill &= toFill - 1) {
      const auto lane = static_cast<u32>(__builtin_ctz(toFill));
      lanes.items[lane] = next;
      lanes.put(lane, kernel.start(next++));
      live |= 1U << lane;
    }
    if (live == 0) return;
    // A lane that gets no item at all must still hold valid indices.
    for (; isFirst && toFill != 0; toFill &= toFill - 1)
      lanes.put(static_cast<u32>(__builtin_ctz(toFill)), lanes.get(0));
    isFirst = false;

    const PackMask mask = ((Indices(live) >> Lanes<Floats>::numbers()) & 1U) != 0U;
    do {
      toFill = live & ~kernel.template step<Floats>(lanes.states, mask).asBits();
    } while (toFill == 0);

    live &= ~toFill;
    for (u32 done = toFill; done != 0; done &= done - 1) {
      const auto lane = static_cast<u32>(__builtin_ctz(done));
      kernel.finish(lanes.items[lane], lanes.get(lane));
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
