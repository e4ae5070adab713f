// What backends/cuda and backends/hip each supply.
#pragma once

#include <memory>

#include "backends/gpu/runtime.hpp"
#include "backends/tuning.hpp"
#include "compute/device.hpp"

namespace driftline {

GpuFamily familyOf(const GpuProperties& properties);

/// Why this build has no code for the device; empty if it has.
std::string missingCode(const GpuProperties& properties);

/// Memory that grows in place, or null if the device cannot do that.
std::unique_ptr<DeviceMemory> makeContiguousMemory(int device, std::size_t deviceBytes);

/// From CUB or rocPRIM. With a null `scratch`, each only says how much it needs.
GpuStatus vendorScan(void* scratch, std::size_t& scratchBytes, Span<u32> values, GpuStream stream);

/// Both sides of a radix sort, which leaves its result in either.
template <class T>
struct Sides {
  T* current;
  T* other;
};

template <class Key>
GpuStatus vendorSort(void* scratch, std::size_t& scratchBytes, Sides<Key>& keys, Sides<u32>& values, u32 count,
                     u32 keyBits, GpuStream stream);

/// Queues `*sum = *first + *second`; a null `second` counts as 0. As a copy, it spares the switch to a copy engine.
GpuStatus sumOnDevice(u32* sum, const u32* first, const u32* second, GpuStream stream);

}  // namespace driftline
