#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define DL_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define DL_ADDRESS_SANITIZER
#endif
#endif

#if defined(DL_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#endif

namespace driftline {

#if defined(DL_ADDRESS_SANITIZER)
constexpr bool withAddressSanitizer = true;
inline void forbidAccess(const void* first, std::size_t bytes) { __asan_poison_memory_region(first, bytes); }
inline void allowAccess(const void* first, std::size_t bytes) { __asan_unpoison_memory_region(first, bytes); }
#else
constexpr bool withAddressSanitizer = false;
inline void forbidAccess(const void* /*first*/, std::size_t /*bytes*/) {}
inline void allowAccess(const void* /*first*/, std::size_t /*bytes*/) {}
#endif

}  // namespace driftline
