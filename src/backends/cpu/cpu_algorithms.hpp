#pragma once

#include "compute/device.hpp"

namespace driftline {

class CpuAlgorithms final : public NativeAlgorithms {
 public:
  explicit CpuAlgorithms(u32 threads) : threads_(threads) {}

  void exclusiveScan(Workspace& workspace, Span<u32> values, u32* total) override;
  void sortByKey(Workspace& workspace, Span<u32> keys, Span<u32> values, u32 keyBits) override;
  void sortByKey(Workspace& workspace, Span<u64> keys, Span<u32> values, u32 keyBits) override;

 private:
  u32 threads_;
};

}  // namespace driftline
