#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include <span>
#include <string>
#include "compute/queue.hpp"

namespace driftline {

/// `backend` is auto, cpu, cuda, hip or opencl, or cpu-scalar for the CPU without SIMD. `threads` bounds the host's
/// threads; 0 means all that this process may use. Throws UsageError for an unknown name, and Error with the reason if
/// the back end has no usable device.
std::unique_ptr<Queue> openQueue(std::string_view backend, u32 threads = 0);

struct DeviceChoice {
  std::string backend;
  u32 index = 0;  ///< among the back end's devices
  u64 memoryBytes = 0;

  bool isGpu() const { return backend == "cuda" || backend == "hip"; }
};

/// The usable devices of a back end, or those of `indices` if it is not empty. There is at least one.
std::vector<DeviceChoice> chooseDevices(std::string_view backend, std::span<const u32> indices);

/// A GPU's queue works only on a thread whose current device is its own. This makes it so for the calling thread.
std::unique_ptr<Queue> openQueue(const DeviceChoice& device, u32 threads);

/// A function that does the same for any thread that calls it later. It does not throw.
std::function<void()> threadAttacher(const DeviceChoice& device);

/// `wanted`, or for 0 all that this process may use.
u32 hostThreads(u32 wanted);

/// Every device of every back end. A back end without any has one entry that says why.
std::vector<DeviceInfo> listDevices();

}  // namespace driftline
