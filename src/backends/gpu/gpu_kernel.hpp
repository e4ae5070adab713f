// What the GPU device and its compiled kernels know of each other.
#pragma once

#include <typeinfo>

#include "backends/tuning.hpp"

namespace driftline {

/// Every kernel's second argument, after its own object.
struct GpuLaunch {
  u32 count;
  u32 itemsPerThread;
  u32 refillIdleLanes;
  u64* itemsTaken;  ///< 0 at the start, if lanes are refilled
};

struct GpuKernel {
  const char* name;
  const std::type_info* type;
  KernelShape shape;
  const void* function;
};

struct GpuKernels {
  const GpuKernel* first;
  u32 count;
};

}  // namespace driftline
