#include "backends/gpu/bulk_staging.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <exception>

#include "support/threads.hpp"

namespace driftline {
namespace {

/// The driver takes about 12 microseconds for each chunk, from whichever thread, and the bus 40 for one of this size.
constexpr std::size_t chunkBytes = std::size_t{2} << 20U;
constexpr u32 mostCopiers = 16;

/// Cuts transfers into chunks, and hands them out.
class ChunkDealer {
 public:
  explicit ChunkDealer(std::span<const Transfer> transfers) {
    for (const Transfer& whole : transfers) {
      for (std::size_t at = 0; at < whole.bytes; at += chunkBytes) {
        chunks_.push_back({static_cast<std::byte*>(whole.to) + at, static_cast<const std::byte*>(whole.from) + at,
                           std::min(chunkBytes, whole.bytes - at)});
      }
    }
  }

  /// Of no bytes when none is left.
  Transfer take() {
    const std::size_t chunk = taken_.fetch_add(1, std::memory_order_relaxed);
    return chunk < chunks_.size() ? chunks_[chunk] : Transfer{};
  }

 private:
  std::vector<Transfer> chunks_;
  std::atomic<std::size_t> taken_ = 0;
};

/// For a destination that is too large to stay in the cache, and so is not worth reading into it first.
void copyPastCache(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t lineBytes = 64;
  const std::size_t head = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % lineBytes);
  const std::size_t tail = head + (bytes - head) / lineBytes * lineBytes;
  std::memcpy(to, from, head);
  for (std::size_t at = head; at < tail; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
  std::memcpy(to + tail, from + tail, bytes - tail);
  _mm_sfence();
}

}  // namespace

BulkStaging::BulkStaging(u32 hostThreads)
    : threads_(hostThreads),
      slots_(std::min(hostThreads, mostCopiers)),
      pinned_(makePinnedBytes(2 * slots_.size() * chunkBytes)) {
  auto* memory = static_cast<std::byte*>(pinned_.get());
  for (SlotPair& pair : slots_) {
    for (PinnedSlot& slot : pair) {
      slot.memory = memory;
      memory += chunkBytes;
    }
  }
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

void BulkStaging::upload(std::span<const Transfer> transfers, GpuStream stream) {
  ChunkDealer dealer(transfers);
  onEachThread([&](SlotPair& slots) {
    for (Transfer chunk = dealer.take(); chunk.bytes != 0; chunk = dealer.take()) {
      slots[0].wait();
      std::memcpy(slots[0].memory, chunk.from, chunk.bytes);
      slots[0].startUpload(chunk.to, chunk.bytes, stream);
      std::swap(slots[0], slots[1]);
    }
  });
}

void BulkStaging::download(std::span<const Transfer> transfers, GpuStream stream) {
  ChunkDealer dealer(transfers);
  const auto fetchInto = [&](const PinnedSlot& slot) {
    const Transfer chunk = dealer.take();
    if (chunk.bytes != 0) slot.startDownload(chunk.from, chunk.bytes, stream);
    return chunk;
  };
  onEachThread([&](SlotPair& slots) {
    for (const PinnedSlot& slot : slots) slot.wait();  // an upload in another stream may still read it
    for (Transfer chunk = fetchInto(slots[0]); chunk.bytes != 0; std::swap(slots[0], slots[1])) {
      const Transfer next = fetchInto(slots[1]);
      slots[0].wait();
      copyPastCache(static_cast<std::byte*>(chunk.to), slots[0].memory, chunk.bytes);
      chunk = next;
    }
  });
}

}  // namespace driftline
