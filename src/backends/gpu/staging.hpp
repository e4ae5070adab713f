#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "backends/gpu/bulk_staging.hpp"
#include "portable/types.hpp"

namespace driftline {

/// Moves ordinary host memory at the speed of the bus. The driver would stage it with one thread; here all threads fill
/// or empty one pinned slot while the device works on the others.
class Staging {
 public:
  Staging(int device, GpuStream stream, u32 hostThreads);

  u32 threads() const { return threads_; }

  void upload(std::span<const Transfer> transfers, TransferTiming timing);
  /// Waits.
  void download(std::span<const Transfer> transfers, TransferTiming timing);

 private:
  static constexpr std::size_t slotBytes = std::size_t{8} << 20U;
  static constexpr u32 slotCount = 4;

  void uploadOne(std::byte* to, const std::byte* from, std::size_t bytes);
  void downloadOne(std::byte* to, const std::byte* from, std::size_t bytes);
  const PinnedSlot& slot(std::size_t turn) const { return slots_[turn % slotCount]; }
  BulkStaging& bulk() { return bulk_ ? *bulk_ : bulk_.emplace(threads_); }

  GpuStream stream_;
  OwnedStream besideKernels_;
  u32 threads_;
  PinnedBytes pinned_;
  std::array<PinnedSlot, slotCount> slots_;
  std::size_t uploadTurn_ = 0;
  std::optional<BulkStaging> bulk_;
};

}  // namespace driftline
