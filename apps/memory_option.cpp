#include "memory_option.hpp"

#include <malloc.h>

#include "chain/memory_settings.hpp"

namespace driftline {

Option memoryLimitOption(std::string& target) {
  return {"--memory-limit", &target, "SIZE",
          "On the host and on the device, as 2G or 512M; a larger frame is worked in stretches"};
}

u32 memoryLimitOf(const std::string& text) { return text.empty() ? 0 : parseMemorySize(text); }

void releaseMemoryPromptly() {
#ifdef M_MMAP_THRESHOLD
  // Left alone, glibc raises this as blocks are freed, and then keeps up to 32 MiB each in its heap.
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
}

}  // namespace driftline
