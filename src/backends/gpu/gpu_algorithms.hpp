#pragma once

#include "backends/gpu/vendor.hpp"

namespace driftline {

class GpuAlgorithms final : public NativeAlgorithms {
 public:
  explicit GpuAlgorithms(GpuStream stream) : stream_(stream) {}

  void exclusiveScan(Workspace& workspace, Span<u32> values, u32* total) override {
    const u32* last = &values[values.size() - 1];
    check(sumOnDevice(total, last, nullptr, stream_), "scanning");
    withScratch(workspace, "scanning",
                [&](void* scratch, std::size_t& bytes) { return vendorScan(scratch, bytes, values, stream_); });
    check(sumOnDevice(total, last, total, stream_), "scanning");
  }

  void sortByKey(Workspace& workspace, Span<u32> keys, Span<u32> values, u32 keyBits) override {
    sortPairs(workspace, keys, values, keyBits);
  }
  void sortByKey(Workspace& workspace, Span<u64> keys, Span<u32> values, u32 keyBits) override {
    sortPairs(workspace, keys, values, keyBits);
  }

 private:
  template <class Call>
  static void withScratch(Workspace& workspace, const char* doing, Call call) {
    std::size_t bytes = 0;
    check(call(nullptr, bytes), doing);
    check(call(workspace.borrow(bytes), bytes), doing);
  }

  template <class T>
  void copy(T* to, const T* from, std::size_t count) {
    if (to == from) return;
    check(DL_GPU(MemcpyAsync)(to, from, count * sizeof(T), DL_GPU(MemcpyDeviceToDevice), stream_), "copying");
  }

  template <class Key>
  void sortPairs(Workspace& workspace, Span<Key> keys, Span<u32> values, u32 keyBits) {
    const u32 count = keys.size();
    Sides<Key> keySides{keys.data(), static_cast<Key*>(workspace.borrow(count * sizeof(Key)))};
    Sides<u32> valueSides{values.data(), static_cast<u32*>(workspace.borrow(count * sizeof(u32)))};
    withScratch(workspace, "sorting", [&](void* scratch, std::size_t& bytes) {
      return vendorSort(scratch, bytes, keySides, valueSides, count, keyBits, stream_);
    });
    copy(keys.data(), keySides.current, count);
    copy(values.data(), valueSides.current, count);
  }

  GpuStream stream_;
};

}  // namespace driftline
