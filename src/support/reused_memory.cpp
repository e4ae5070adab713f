#include "support/reused_memory.hpp"

#include <sys/mman.h>

#include <memory>

namespace driftline {

void preferLargePages(void* first, std::size_t bytes) {
  constexpr std::size_t largePage = std::size_t{2} << 20U;
  if (std::align(largePage, largePage, first, bytes) != nullptr) {
    madvise(first, bytes / largePage * largePage, MADV_HUGEPAGE);
  }
}

}  // namespace driftline
