#pragma once

#include <cstddef>

#include "backends/gpu/handles.hpp"

namespace driftline {

/// A transfer that fails may be the first news of a kernel that did.
constexpr const char* movingData = "running kernels or moving data";

/// A piece of pinned memory through which ordinary memory passes.
struct PinnedSlot {
  std::byte* memory = nullptr;
  OwnedEvent transferDone = makeEvent();

  void startUpload(void* to, std::size_t bytes, GpuStream stream) const {
    check(DL_GPU(MemcpyAsync)(to, memory, bytes, DL_GPU(MemcpyHostToDevice), stream), movingData);
    check(DL_GPU(EventRecord)(transferDone.get(), stream), movingData);
  }
  /// An earlier upload may still read the slot, unless it was in this stream or has been waited for.
  void startDownload(const void* from, std::size_t bytes, GpuStream stream) const {
    check(DL_GPU(MemcpyAsync)(memory, from, bytes, DL_GPU(MemcpyDeviceToHost), stream), movingData);
    check(DL_GPU(EventRecord)(transferDone.get(), stream), movingData);
  }
  void wait() const { check(DL_GPU(EventSynchronize)(transferDone.get()), movingData); }
};

}  // namespace driftline
