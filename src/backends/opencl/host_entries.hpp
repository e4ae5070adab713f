// Follows a kernel list, and defines DL_LIST_NAME: its kernels' sizes, and the bitcode in the file DL_BITCODE_FILE.
#pragma once

#include "backends/opencl/opencl_kernel.hpp"

#define DL_THREAD_ENTRY(Kernel) {#Kernel, &typeid(Kernel), sizeof(Kernel), 0},
#define DL_BLOCK_ENTRY(Kernel) {#Kernel, &typeid(Kernel), sizeof(Kernel), sizeof(Kernel::Shared)},

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "embeddedBitcode: .incbin \"" DL_BITCODE_FILE
    "\"\n"
    "embeddedBitcodeEnd:\n"
    ".popsection\n");
extern "C" __attribute__((visibility("hidden"))) const driftline::u8 embeddedBitcode[], embeddedBitcodeEnd[];

namespace driftline::opencl_kernels {

constexpr OpenClKernel entries[] = {DL_KERNEL_LIST(DL_THREAD_ENTRY, DL_THREAD_ENTRY, DL_THREAD_ENTRY, DL_BLOCK_ENTRY)};

extern const OpenClKernels DL_LIST_NAME;
// NOLINTNEXTLINE(misc-definitions-in-headers): the name differs in each translation unit
const OpenClKernels DL_LIST_NAME{entries, sizeof entries / sizeof(OpenClKernel), embeddedBitcode, embeddedBitcodeEnd};

}  // namespace driftline::opencl_kernels
