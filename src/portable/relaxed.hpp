// Loads and stores of values that other threads may write meanwhile, where any of the values gives the same result.
#pragma once

#include "portable/span.hpp"

namespace driftline {

#if defined(__CUDACC__) || defined(__HIPCC__) || defined(__OPENCL_CPP_VERSION__)

// A GPU never tears an aligned word.
DL_FN u32 loadRelaxed(Span<u32> values, u32 index) { return values[index]; }
DL_FN void storeRelaxed(Span<u32> values, u32 index, u32 value) { values[index] = value; }
DL_FN void storeRelaxed(Span<u8> values, u32 index, u8 value) { values[index] = value; }

#else

DL_FN u32 loadRelaxed(Span<u32> values, u32 index) { return __atomic_load_n(&values[index], __ATOMIC_RELAXED); }
DL_FN void storeRelaxed(Span<u32> values, u32 index, u32 value) {
  __atomic_store_n(&values[index], value, __ATOMIC_RELAXED);
}
DL_FN void storeRelaxed(Span<u8> values, u32 index, u8 value) {
  __atomic_store_n(&values[index], value, __ATOMIC_RELAXED);
}

#endif

}  // namespace driftline
