// Relaxed integer atomics, which return the old value. The order in which threads arrive is arbitrary, so use only
// what does not depend on it: final sums, extremes and bits, or slots that are sorted afterwards.
//
// addGlobal, maxGlobal, minGlobal and orGlobal work on u32 and u64 in buffers; addShared, maxShared, minShared and
// orShared on u32 in a block's shared memory.
#pragma once

#include "portable/types.hpp"

namespace driftline {

#if defined(__CUDACC__) || defined(__HIPCC__)

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define DL_ATOMIC(NAME, T, NATIVE, OPERATION) \
  DL_FN T NAME(T* target, T value) { return OPERATION(reinterpret_cast<NATIVE*>(target), static_cast<NATIVE>(value)); }
#else
// A GPU compiler's pass for the host runs no kernel.
#define DL_ATOMIC(NAME, T, NATIVE, OPERATION) __host__ __device__ T NAME(T* target, T value);
#endif
#define DL_ATOMICS(SPACE, T, NATIVE)          \
  DL_ATOMIC(add##SPACE, T, NATIVE, atomicAdd) \
  DL_ATOMIC(max##SPACE, T, NATIVE, atomicMax) \
  DL_ATOMIC(min##SPACE, T, NATIVE, atomicMin) \
  DL_ATOMIC(or ##SPACE, T, NATIVE, atomicOr)
DL_ATOMICS(Global, u32, u32)
DL_ATOMICS(Global, u64, unsigned long long)
DL_ATOMICS(Shared, u32, u32)
#undef DL_ATOMIC
#undef DL_ATOMICS

#elif defined(__OPENCL_CPP_VERSION__)

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define DL_ATOMICS(SPACE, T, QUALIFIER, PREFIX)                                                         \
  DL_FN T add##SPACE(T* target, T value) { return PREFIX##_add((volatile QUALIFIER T*)target, value); } \
  DL_FN T max##SPACE(T* target, T value) { return PREFIX##_max((volatile QUALIFIER T*)target, value); } \
  DL_FN T min##SPACE(T* target, T value) { return PREFIX##_min((volatile QUALIFIER T*)target, value); } \
  DL_FN T or ##SPACE(T* target, T value) { return PREFIX##_or((volatile QUALIFIER T*)target, value); }
DL_ATOMICS(Global, u32, __global, atomic)
DL_ATOMICS(Global, u64, __global, atom)
DL_ATOMICS(Shared, u32, __local, atomic)
#undef DL_ATOMICS

#else

/// Leaves the cache line alone where nothing would change.
template <class T, class Change>
DL_FN T changeAtomically(T* target, Change change) {
  T old = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (change(old) != old &&
         !__atomic_compare_exchange_n(target, &old, change(old), true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return old;
}

// NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter)
#define DL_ATOMICS(T)                                                                                   \
  DL_FN T addGlobal(T* target, T value) { return __atomic_fetch_add(target, value, __ATOMIC_RELAXED); } \
  DL_FN T maxGlobal(T* target, T value) {                                                               \
    return changeAtomically(target, [value](T old) DL_LAMBDA { return old > value ? old : value; });    \
  }                                                                                                     \
  DL_FN T minGlobal(T* target, T value) {                                                               \
    return changeAtomically(target, [value](T old) DL_LAMBDA { return old < value ? old : value; });    \
  }                                                                                                     \
  DL_FN T orGlobal(T* target, T value) {                                                                \
    return changeAtomically(target, [value](T old) DL_LAMBDA { return old | value; });                  \
  }
DL_ATOMICS(u32)
DL_ATOMICS(u64)
#undef DL_ATOMICS
// NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter)

// On the CPU one thread runs a whole block.
DL_FN u32 replaceShared(u32* target, u32 value) {
  const u32 old = *target;
  *target = value;
  return old;
}
DL_FN u32 addShared(u32* target, u32 value) { return replaceShared(target, *target + value); }
DL_FN u32 maxShared(u32* target, u32 value) { return replaceShared(target, *target > value ? *target : value); }
DL_FN u32 minShared(u32* target, u32 value) { return replaceShared(target, *target < value ? *target : value); }
DL_FN u32 orShared(u32* target, u32 value) { return replaceShared(target, *target | value); }

#endif

}  // namespace driftline
