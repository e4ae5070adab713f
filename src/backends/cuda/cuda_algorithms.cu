#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "backends/gpu/sum_on_device.hpp"
#include "backends/gpu/vendor.hpp"

namespace driftline {

GpuStatus vendorScan(void* scratch, std::size_t& scratchBytes, Span<u32> values, GpuStream stream) {
  return cub::DeviceScan::ExclusiveSum(scratch, scratchBytes, values.data(), values.data(), values.size(), stream);
}

template <class Key>
GpuStatus vendorSort(void* scratch, std::size_t& scratchBytes, Sides<Key>& keys, Sides<u32>& values, u32 count,
                     u32 keyBits, GpuStream stream) {
  cub::DoubleBuffer<Key> keyBuffer(keys.current, keys.other);
  cub::DoubleBuffer<u32> valueBuffer(values.current, values.other);
  const GpuStatus status = cub::DeviceRadixSort::SortPairs(scratch, scratchBytes, keyBuffer, valueBuffer, count, 0,
                                                           static_cast<int>(keyBits), stream);
  keys = {keyBuffer.Current(), keyBuffer.Alternate()};
  values = {valueBuffer.Current(), valueBuffer.Alternate()};
  return status;
}

template GpuStatus vendorSort(void*, std::size_t&, Sides<u32>&, Sides<u32>&, u32, u32, GpuStream);
template GpuStatus vendorSort(void*, std::size_t&, Sides<u64>&, Sides<u32>&, u32, u32, GpuStream);

}  // namespace driftline
