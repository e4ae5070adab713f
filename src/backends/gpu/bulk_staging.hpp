#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <vector>

#include "backends/gpu/handles.hpp"
#include "portable/types.hpp"

namespace driftline {

/// Staging for long transfers. Each thread has two pinned slots, and fills or empties one while the device works on the
/// other. That is slower to get going than Staging's shared slots, but no thread waits for another before the end, so
/// it keeps its rate on a host whose cores are busy.
class BulkStaging {
 public:
  BulkStaging(GpuStream stream, u32 hostThreads);

  void upload(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Waits.
  void download(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  struct Slot {
    std::byte* memory;
    OwnedEvent transferDone;
  };
  using SlotPair = std::array<Slot, 2>;

  void startTransfer(const Slot& slot, void* to, const void* from, std::size_t bytes) const;
  void onEachThread(const std::function<void(SlotPair&)>& work);

  GpuStream stream_;
  u32 threads_;
  std::vector<SlotPair> slots_;
  PinnedBytes pinned_;
};

}  // namespace driftline
