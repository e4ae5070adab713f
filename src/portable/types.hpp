// Number types and function qualifiers for kernel code, which may include no standard header.
#pragma once

#if defined(__CUDACC__) || defined(__HIPCC__)
#define DL_FN __host__ __device__ inline __attribute__((always_inline))
#elif defined(DL_SANITIZED)
// Instrumenting every inlined and unrolled copy takes ten times as long. Such a build needs AVX2 even for its scalar
// code.
#define DL_FN inline
#else
// Always inlined, so that no copy built for AVX2 can be linked into the scalar fallback.
#define DL_FN inline __attribute__((always_inline))
#endif

// Goes between a lambda's parameters and its body.
#define DL_LAMBDA __attribute__((always_inline))

#if defined(DL_SANITIZED)
#define DL_UNROLL
#elif defined(__CUDACC__) || defined(__clang__)
#define DL_UNROLL _Pragma("unroll")
#else
#define DL_UNROLL _Pragma("GCC unroll 16")
#endif

namespace driftline {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;
using f32 = float;

static_assert(sizeof(u64) == 8, "Driftline needs an LP64 platform");

/// Stands where an index refers to nothing.
constexpr u32 noIndex = 0xFFFFFFFFU;

}  // namespace driftline
