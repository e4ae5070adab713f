// Included by the one source file of each vendor that holds its algorithms.
#pragma once

#include "backends/gpu/vendor.hpp"

namespace driftline {

static __global__ void addOne(u32* total, const u32* addend) { *total += *addend; }

GpuStatus addOnDevice(u32* total, const u32* addend, GpuStream stream) {
  void* arguments[] = {&total, &addend};
  return DL_GPU(LaunchKernel)(reinterpret_cast<const void*>(addOne), dim3(1), dim3(1), arguments, 0, stream);
}

}  // namespace driftline
