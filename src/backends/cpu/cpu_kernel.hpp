// What the CPU device and its compiled kernels know of each other. No standard function is called from here: a copy of
// it built for AVX2 might be the one that the linker keeps.
#pragma once

#include <typeinfo>

#include "portable/types.hpp"

namespace driftline {

/// The items of one launch, which its threads take chunk by chunk.
class alignas(64) Chunks {
 public:
  DL_FN Chunks(u32 first, u32 end, u32 chunkSize) : next_(first), end_(end), chunkSize_(chunkSize) {}

  /// False when none is left.
  DL_FN bool take(u32& first, u32& end) {
    const u64 taken = __atomic_fetch_add(&next_, chunkSize_, __ATOMIC_RELAXED);
    if (taken >= end_) return false;
    first = static_cast<u32>(taken);
    end = end_ - first > chunkSize_ ? first + chunkSize_ : end_;
    return true;
  }

 private:
  u64 next_;
  u32 end_;
  u32 chunkSize_;
};

struct CpuKernel {
  const char* name;
  const std::type_info* type;
  /// One thread's part: works until no chunk is left.
  void (*run)(const void* object, Chunks& chunks);
  u32 itemsAtOnce;
};

/// The entries of one kernel list.
struct CpuKernels {
  const CpuKernel* first;
  u32 count;
};

}  // namespace driftline
