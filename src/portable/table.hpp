// Constant tables that host code, constant expressions and kernels all read in the same way:
//
//     DL_TABLE ConstantTable<u32, 3> primes{2U, 3U, 5U};
//     DL_FN constexpr u32 prime(u32 index) { return primes[index]; }
#pragma once

#include "portable/types.hpp"

// For namespace scope only. The alternatives fail: PoCL cannot link an inline or function-static table, a constexpr
// function cannot read OpenCL's constant memory, and nvcc copies a function's own table to the stack.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define DL_TABLE __device__ static constexpr
#else
#define DL_TABLE static constexpr
#endif

namespace driftline {

template <class T, u32 Size>
class ConstantTable {
 public:
  template <class... Entries>
  DL_FN constexpr explicit ConstantTable(Entries... entries) : entries_{entries...} {
    static_assert(sizeof...(Entries) == Size);
  }

  static DL_FN constexpr u32 size() { return Size; }
  DL_FN constexpr T operator[](u32 index) const { return entries_[index]; }

 private:
  T entries_[Size];
};

}  // namespace driftline
