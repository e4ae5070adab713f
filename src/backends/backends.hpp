#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "compute/queue.hpp"

namespace driftline {

/// `backend` is auto, cpu, cuda, hip or opencl, or cpu-scalar for the CPU without SIMD. `threads` bounds the host's
/// threads; 0 means all that this process may use. Throws UsageError for an unknown name, and Error with the reason if
/// the back end has no usable device.
std::unique_ptr<Queue> openQueue(std::string_view backend, u32 threads = 0);

/// Every device of every back end. A back end without any has one entry that says why.
std::vector<DeviceInfo> listDevices();

}  // namespace driftline
