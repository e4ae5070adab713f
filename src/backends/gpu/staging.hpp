#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "backends/gpu/bulk_staging.hpp"
#include "backends/gpu/handles.hpp"
#include "portable/types.hpp"

namespace driftline {

/// Moves ordinary host memory at the speed of the bus. The driver would stage it with one thread; here all threads fill
/// or empty one pinned slot while the device works on the others.
class Staging {
 public:
  Staging(GpuStream stream, u32 hostThreads);

  u32 threads() const { return threads_; }

  void upload(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Waits.
  void download(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  static constexpr std::size_t slotBytes = std::size_t{8} << 20U;
  static constexpr u32 slotCount = 4;

  std::byte* slot(std::size_t turn) const {
    return static_cast<std::byte*>(pinned_.get()) + turn % slotCount * slotBytes;
  }
  GpuEvent transferDone(std::size_t turn) const { return transferDone_[turn % slotCount].get(); }
  void startTransfer(void* to, const void* from, std::size_t bytes, std::size_t turn);

  BulkStaging& bulk() { return bulk_ ? *bulk_ : bulk_.emplace(stream_, threads_); }

  GpuStream stream_;
  u32 threads_;
  PinnedBytes pinned_;
  std::array<OwnedEvent, slotCount> transferDone_;
  std::size_t uploadTurn_ = 0;
  std::optional<BulkStaging> bulk_;
};

}  // namespace driftline
