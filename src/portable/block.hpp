#pragma once

#include "portable/types.hpp"

namespace driftline {

/// What every GPU family can give to one block.
constexpr u32 maxSharedBytes = 32 * 1024;

/// The threads that work on one item of a BLOCK kernel, which has
///
///     struct Shared { ... };  // starts undefined; no member initialisers
///     DL_FN void run(Block block, Shared& shared, u32 item) const;
///
/// `run` is a sequence of phases. Every thread executes the code between them, so that code writes only its own
/// variables, takes the same path in all threads, and reads nothing that the next phase writes (or calls `sync` after
/// reading it). Within a phase, one call does not see what another writes, except through atomics. How many threads
/// there are is hidden, so that it cannot change a result.
class Block {
 public:
  DL_FN Block(u32 thread, u32 threads) : thread_(thread), threads_(threads) {}

  /// A phase: calls `work(i)` for each i below `count`.
  template <class Work>
  DL_FN void each(u32 count, Work work) const {
    // All threads take the same number of turns: PoCL miscompiles the usual strided loop between barriers.
    for (u32 base = 0; base < count; base += threads_) {
      if (base + thread_ < count) work(base + thread_);
    }
    sync();
  }

  /// A phase for one thread.
  template <class Work>
  DL_FN void once(Work work) const {
    if (thread_ == 0) work();
    sync();
  }

  static DL_FN void sync() {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    __syncthreads();
#elif defined(__OPENCL_CPP_VERSION__)
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
  }

 private:
  u32 thread_;
  u32 threads_;
};

}  // namespace driftline
