#include "backends/gpu/staging.hpp"

#include <algorithm>
#include <cstring>

#include "support/threads.hpp"

namespace driftline {
namespace {

/// The driver puts an upload of this size straight into its command stream.
constexpr std::size_t smallBytes = std::size_t{64} << 10U;
constexpr std::size_t bulkBytes = std::size_t{40} << 20U;
/// Less is not worth pinning the bulk slots for, and waits its turn.
constexpr std::size_t besideBytes = std::size_t{8} << 20U;

/// Nothing else waits for this stream, so no transfer may outlive the call, even one that throws.
template <class Work>
void drainAfter(GpuStream stream, const Work& work) {
  try {
    work(stream);
  } catch (...) {
    ignoreStatus(DL_GPU(StreamSynchronize)(stream));
    throw;
  }
  check(DL_GPU(StreamSynchronize)(stream), movingData);
}

}  // namespace

Staging::Staging(int device, GpuStream stream, u32 hostThreads)
    : stream_(stream),
      besideKernels_(makeStream(device)),
      threads_(hostThreads),
      pinned_(makePinnedBytes(slotCount * slotBytes)) {
  for (u32 at = 0; at < slotCount; ++at) slots_[at].memory = static_cast<std::byte*>(pinned_.get()) + at * slotBytes;
}

void Staging::upload(std::span<const Transfer> transfers, TransferTiming timing) {
  if (timing == TransferTiming::besideKernels && bytesIn(transfers) >= besideBytes) {
    return drainAfter(besideKernels_.get(), [&](GpuStream stream) { bulk().upload(transfers, stream); });
  }
  if (bytesIn(transfers) >= bulkBytes) return bulk().upload(transfers, stream_);
  for (const Transfer& one : transfers) {
    uploadOne(static_cast<std::byte*>(one.to), static_cast<const std::byte*>(one.from), one.bytes);
  }
}

void Staging::download(std::span<const Transfer> transfers, TransferTiming timing) {
  if (timing == TransferTiming::besideKernels && bytesIn(transfers) >= besideBytes) {
    return drainAfter(besideKernels_.get(), [&](GpuStream stream) { bulk().download(transfers, stream); });
  }
  if (bytesIn(transfers) >= bulkBytes) return bulk().download(transfers, stream_);
  for (const Transfer& one : transfers) {
    downloadOne(static_cast<std::byte*>(one.to), static_cast<const std::byte*>(one.from), one.bytes);
  }
}

void Staging::uploadOne(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes <= smallBytes) {
    return check(DL_GPU(MemcpyAsync)(to, from, bytes, DL_GPU(MemcpyHostToDevice), stream_), movingData);
  }
  for (std::size_t at = 0; at < bytes; at += slotBytes) {
    const std::size_t size = std::min(slotBytes, bytes - at);
    const PinnedSlot& next = slot(uploadTurn_++);
    next.wait();
    copyInParallel(threads_, next.memory, from + at, size);
    next.startUpload(to + at, size, stream_);
  }
}

void Staging::downloadOne(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes <= smallBytes) {
    check(DL_GPU(MemcpyAsync)(slot(0).memory, from, bytes, DL_GPU(MemcpyDeviceToHost), stream_), movingData);
    check(DL_GPU(StreamSynchronize)(stream_), movingData);
    std::memcpy(to, slot(0).memory, bytes);
    return;
  }
  // Emptying the last chunk overlaps with nothing, so even a modest download is cut up.
  const std::size_t chunk = std::clamp(bytes / 4 / smallBytes * smallBytes, 16 * smallBytes, slotBytes);
  const std::size_t turns = (bytes + chunk - 1) / chunk;
  const auto sizeOf = [&](std::size_t turn) { return std::min(chunk, bytes - turn * chunk); };
  for (std::size_t started = 0, turn = 0; turn < turns; ++turn) {
    for (; started < std::min(turns, turn + slotCount); ++started) {
      slot(started).startDownload(from + started * chunk, sizeOf(started), stream_);
    }
    slot(turn).wait();
    copyInParallel(threads_, to + turn * chunk, slot(turn).memory, sizeOf(turn));
  }
}

}  // namespace driftline
