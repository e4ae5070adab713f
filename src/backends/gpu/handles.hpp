// Owners of the runtime's resources.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "backends/gpu/runtime.hpp"

namespace driftline {

template <auto Destroy>
struct GpuDeleter {
  template <class T>
  void operator()(T* handle) const {
    ignoreStatus(Destroy(handle));
  }
};

using OwnedStream = std::unique_ptr<std::remove_pointer_t<GpuStream>, GpuDeleter<DL_GPU(StreamDestroy)>>;
using OwnedEvent = std::unique_ptr<std::remove_pointer_t<GpuEvent>, GpuDeleter<DL_GPU(EventDestroy)>>;
using DeviceBytes = std::unique_ptr<void, GpuDeleter<DL_GPU(Free)>>;
/// Host memory that the device can reach.
using PinnedBytes = std::unique_ptr<void, GpuDeleter<freePinned>>;

inline OwnedStream makeStream(int device) {
  check(DL_GPU(SetDevice)(device), "starting");
  GpuStream stream = nullptr;
  check(DL_GPU(StreamCreateWithFlags)(&stream, DL_GPU(StreamNonBlocking)), "starting");
  return OwnedStream(stream);
}

inline OwnedEvent makeEvent() {
  GpuEvent event = nullptr;
  check(DL_GPU(EventCreateWithFlags)(&event, DL_GPU(EventDisableTiming)), "starting");
  return OwnedEvent(event);
}

inline DeviceBytes makeDeviceBytes(std::size_t bytes) {
  void* memory = nullptr;
  check(DL_GPU(Malloc)(&memory, bytes), "starting");
  return DeviceBytes(memory);
}

inline PinnedBytes makePinnedBytes(std::size_t bytes) {
  void* memory = nullptr;
  check(allocatePinned(&memory, bytes), "pinning host memory");
  return PinnedBytes(memory);
}

}  // namespace driftline
