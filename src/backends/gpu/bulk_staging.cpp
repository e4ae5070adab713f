#include "backends/gpu/bulk_staging.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>

#include "backends/cpu/threads.hpp"

namespace driftline {
namespace {

constexpr std::size_t chunkBytes = std::size_t{1} << 20U;
constexpr u32 mostCopiers = 16;
constexpr const char* movingData = "running kernels or moving data";

/// Hands out the chunks of one transfer.
class ChunkDealer {
 public:
  struct Chunk {
    std::size_t first;
    std::size_t bytes;  ///< 0 when none is left
  };

  explicit ChunkDealer(std::size_t bytes) : bytes_(bytes) {}

  Chunk take() {
    const std::size_t first = std::min(taken_.fetch_add(chunkBytes, std::memory_order_relaxed), bytes_);
    return {first, std::min(chunkBytes, bytes_ - first)};
  }

 private:
  std::size_t bytes_;
  std::atomic<std::size_t> taken_ = 0;
};

}  // namespace

BulkStaging::BulkStaging(GpuStream stream, u32 hostThreads)
    : stream_(stream),
      threads_(hostThreads),
      slots_(std::min(hostThreads, mostCopiers)),
      pinned_(makePinnedBytes(2 * slots_.size() * chunkBytes)) {
  auto* memory = static_cast<std::byte*>(pinned_.get());
  for (SlotPair& pair : slots_) {
    for (Slot& slot : pair) {
      slot = {memory, makeEvent()};
      memory += chunkBytes;
    }
  }
}

void BulkStaging::startTransfer(const Slot& slot, void* to, const void* from, std::size_t bytes) const {
  check(DL_GPU(MemcpyAsync)(to, from, bytes, DL_GPU(MemcpyDefault), stream_), movingData);
  check(DL_GPU(EventRecord)(slot.transferDone.get(), stream_), movingData);
}

void BulkStaging::onEachThread(const std::function<void(SlotPair&)>& work) {
  int device = 0;
  check(DL_GPU(GetDevice)(&device), movingData);
  std::vector<std::exception_ptr> failures(slots_.size());
  runOnTeam(threads_, static_cast<u32>(slots_.size()), [&](u32 copier) {
    try {
      check(DL_GPU(SetDevice)(device), movingData);
      work(slots_[copier]);
    } catch (...) {
      failures[copier] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void BulkStaging::upload(std::byte* to, const std::byte* from, std::size_t bytes) {
  ChunkDealer dealer(bytes);
  onEachThread([&](SlotPair& slots) {
    for (auto chunk = dealer.take(); chunk.bytes != 0; chunk = dealer.take()) {
      check(DL_GPU(EventSynchronize)(slots[0].transferDone.get()), movingData);
      std::memcpy(slots[0].memory, from + chunk.first, chunk.bytes);
      startTransfer(slots[0], to + chunk.first, slots[0].memory, chunk.bytes);
      std::swap(slots[0], slots[1]);
    }
  });
}

// The stream is in order, so a slot is not overwritten before an earlier upload has read it.
void BulkStaging::download(std::byte* to, const std::byte* from, std::size_t bytes) {
  ChunkDealer dealer(bytes);
  const auto fetchInto = [&](const Slot& slot) {
    const auto chunk = dealer.take();
    if (chunk.bytes != 0) startTransfer(slot, slot.memory, from + chunk.first, chunk.bytes);
    return chunk;
  };
  onEachThread([&](SlotPair& slots) {
    for (auto chunk = fetchInto(slots[0]); chunk.bytes != 0; std::swap(slots[0], slots[1])) {
      const auto next = fetchInto(slots[1]);
      check(DL_GPU(EventSynchronize)(slots[0].transferDone.get()), movingData);
      std::memcpy(to + chunk.first, slots[0].memory, chunk.bytes);
      chunk = next;
    }
  });
}

}  // namespace driftline
