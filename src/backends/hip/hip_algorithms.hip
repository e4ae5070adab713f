#include <cstring>  // rocPRIM 5.3 uses memset without it
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>

#include "backends/gpu/sum_on_device.hpp"
#include "backends/gpu/vendor.hpp"

namespace driftline {

GpuStatus vendorScan(void* scratch, std::size_t& scratchBytes, Span<u32> values, GpuStream stream) {
  return rocprim::exclusive_scan(scratch, scratchBytes, values.data(), values.data(), 0U, values.size(),
                                 rocprim::plus<u32>(), stream);
}

template <class Key>
GpuStatus vendorSort(void* scratch, std::size_t& scratchBytes, Sides<Key>& keys, Sides<u32>& values, u32 count,
                     u32 keyBits, GpuStream stream) {
  rocprim::double_buffer<Key> keyBuffer(keys.current, keys.other);
  rocprim::double_buffer<u32> valueBuffer(values.current, values.other);
  const GpuStatus status =
      rocprim::radix_sort_pairs(scratch, scratchBytes, keyBuffer, valueBuffer, count, 0, keyBits, stream);
  keys = {keyBuffer.current(), keyBuffer.alternate()};
  values = {valueBuffer.current(), valueBuffer.alternate()};
  return status;
}

template GpuStatus vendorSort(void*, std::size_t&, Sides<u32>&, Sides<u32>&, u32, u32, GpuStream);
template GpuStatus vendorSort(void*, std::size_t&, Sides<u64>&, Sides<u32>&, u32, u32, GpuStream);

}  // namespace driftline
