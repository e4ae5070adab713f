// Follows a kernel list, and defines DL_LIST_NAME: its kernels for the CPU, with or without SIMD.
#pragma once

#include "backends/cpu/cpu_kernel.hpp"
#include "backends/cpu/shapes.hpp"

#define DL_ITEM_ENTRY(Kernel) {#Kernel, &typeid(Kernel), runItems<Kernel>, 1},
#define DL_LANES_ENTRY(Kernel) {#Kernel, &typeid(Kernel), runLanes<Kernel>, Lanes<CpuFloat>::count},
#define DL_WALK_ENTRY(Kernel) {#Kernel, &typeid(Kernel), runWalks<Kernel>, Lanes<CpuFloat>::count},
#define DL_BLOCK_ENTRY(Kernel) {#Kernel, &typeid(Kernel), runBlocks<Kernel>, 1},

namespace driftline::DL_CPU_VARIANT {

constexpr CpuKernel entries[] = {DL_KERNEL_LIST(DL_ITEM_ENTRY, DL_LANES_ENTRY, DL_WALK_ENTRY, DL_BLOCK_ENTRY)};

extern const CpuKernels DL_LIST_NAME;
// NOLINTNEXTLINE(misc-definitions-in-headers): the name differs in each translation unit
const CpuKernels DL_LIST_NAME{entries, sizeof entries / sizeof(CpuKernel)};

}  // namespace driftline::DL_CPU_VARIANT
