// What the OpenCL device knows of its compiled kernels.
#pragma once

#include <typeinfo>

#include "portable/types.hpp"

namespace driftline {

struct OpenClKernel {
  const char* name;
  const std::type_info* type;
  u64 objectBytes;
  u64 sharedBytes;  ///< 0 unless it is a BLOCK kernel
};

/// One kernel list, and its SPIR bitcode.
struct OpenClKernels {
  const OpenClKernel* first;
  u32 count;
  const u8* bitcode;
  const u8* bitcodeEnd;
};

}  // namespace driftline
