// Included by the one source file of each vendor that holds its algorithms.
#pragma once

#include "backends/gpu/vendor.hpp"

namespace driftline {

static __global__ void sumTwo(u32* sum, const u32* first, const u32* second) {
  *sum = *first + (second != nullptr ? *second : 0);
}

GpuStatus sumOnDevice(u32* sum, const u32* first, const u32* second, GpuStream stream) {
  void* arguments[] = {&sum, &first, &second};
  return DL_GPU(LaunchKernel)(reinterpret_cast<const void*>(sumTwo), dim3(1), dim3(1), arguments, 0, stream);
}

}  // namespace driftline
