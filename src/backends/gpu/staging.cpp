#include "backends/gpu/staging.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/threads.hpp"

namespace driftline {
namespace {

/// The driver puts an upload of this size straight into its command stream.
constexpr std::size_t smallBytes = std::size_t{64} << 10U;
constexpr std::size_t bulkBytes = std::size_t{48} << 20U;
constexpr const char* transferring = "running kernels or moving data";

}  // namespace

Staging::Staging(GpuStream stream, u32 hostThreads)
    : stream_(stream), threads_(hostThreads), pinned_(makePinnedBytes(slotCount * slotBytes)) {
  for (OwnedEvent& event : transferDone_) event = makeEvent();
}

void Staging::startTransfer(void* to, const void* from, std::size_t bytes, std::size_t turn) {
  check(DL_GPU(MemcpyAsync)(to, from, bytes, DL_GPU(MemcpyDefault), stream_), transferring);
  check(DL_GPU(EventRecord)(transferDone(turn), stream_), transferring);
}

void Staging::upload(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes >= bulkBytes) return bulk().upload(to, from, bytes);
  if (bytes <= smallBytes) {
    return check(DL_GPU(MemcpyAsync)(to, from, bytes, DL_GPU(MemcpyHostToDevice), stream_), transferring);
  }
  for (std::size_t at = 0; at < bytes; at += slotBytes, ++uploadTurn_) {
    const std::size_t size = std::min(slotBytes, bytes - at);
    check(DL_GPU(EventSynchronize)(transferDone(uploadTurn_)), transferring);
    copyInParallel(threads_, slot(uploadTurn_), from + at, size);
    startTransfer(to + at, slot(uploadTurn_), size, uploadTurn_);
  }
}

// The stream is in order, so a slot is not overwritten before an earlier upload has read it.
void Staging::download(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes >= bulkBytes) return bulk().download(to, from, bytes);
  if (bytes <= smallBytes) {
    check(DL_GPU(MemcpyAsync)(slot(0), from, bytes, DL_GPU(MemcpyDeviceToHost), stream_), transferring);
    check(DL_GPU(StreamSynchronize)(stream_), transferring);
    std::memcpy(to, slot(0), bytes);
    return;
  }
  // Emptying the last chunk overlaps with nothing, so even a modest download is cut up.
  const std::size_t chunk = std::clamp(bytes / 4 / smallBytes * smallBytes, 16 * smallBytes, slotBytes);
  const std::size_t turns = (bytes + chunk - 1) / chunk;
  const auto sizeOf = [&](std::size_t turn) { return std::min(chunk, bytes - turn * chunk); };
  for (std::size_t started = 0, turn = 0; turn < turns; ++turn) {
    for (; started < std::min(turns, turn + slotCount); ++started) {
      startTransfer(slot(started), from + started * chunk, sizeOf(started), started);
    }
    check(DL_GPU(EventSynchronize)(transferDone(turn)), transferring);
    copyInParallel(threads_, to + turn * chunk, slot(turn), sizeOf(turn));
  }
}

}  // namespace driftline
