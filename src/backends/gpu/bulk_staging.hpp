#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <vector>

#include "backends/gpu/pinned_slot.hpp"
#include "compute/device.hpp"

namespace driftline {

/// Staging for long transfers. Each thread has two pinned slots, and fills or empties one while the device works on the
/// other. That is slower to get going than Staging's shared slots, but no thread waits for another before the end, so
/// it keeps its rate on a host whose cores are busy.
class BulkStaging {
 public:
  explicit BulkStaging(u32 hostThreads);

  void upload(std::span<const Transfer> transfers, GpuStream stream);
  /// Waits.
  void download(std::span<const Transfer> transfers, GpuStream stream);

 private:
  using SlotPair = std::array<PinnedSlot, 2>;

  void onEachThread(const std::function<void(SlotPair&)>& work);

  u32 threads_;
  std::vector<SlotPair> slots_;
  PinnedBytes pinned_;
};

}  // namespace driftline
