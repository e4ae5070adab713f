#pragma once

#include <cstddef>
#include <limits>
#include <map>

#include "compute/device.hpp"

namespace driftline {

/// Hands out aligned pieces of a device's memory. It grows by just what a request lacks, never moves a buffer, and
/// keeps what it has, so a second frame like the first takes nothing more from the device.
class Arena final : public BufferSource {
 public:
  explicit Arena(DeviceMemory& memory) : memory_(memory) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// `bytes` is not 0. Throws Error if the limit or the device does not allow it, and is then unchanged.
  void* take(std::size_t bytes);
  void release(const void* memory) noexcept override;

  void setLimit(std::size_t bytes) { limit_ = bytes; }
  std::size_t peakBytes() const { return memory_.peakBytes(peakCapacity_); }
  std::size_t peakLiveBytes() const { return peakLive_; }

 private:
  struct Range {
    std::size_t bytes;
    std::size_t usedBytes;  ///< 0 if free
    std::byte* piece;       ///< ranges merge only within a piece of the device's memory
  };
  using Ranges = std::map<std::byte*, Range, std::less<>>;

  Ranges::iterator tightestFree(std::size_t bytes);
  Ranges::iterator grow(std::size_t bytes);
  std::byte* askDevice(std::size_t bytes);
  void giveBackFreePieces() noexcept;
  Ranges::iterator mergeWithFreeNeighbours(Ranges::iterator range) noexcept;

  DeviceMemory& memory_;
  Ranges ranges_;
  std::size_t limit_ = std::numeric_limits<std::size_t>::max();
  std::size_t capacity_ = 0, peakCapacity_ = 0;
  std::size_t live_ = 0, peakLive_ = 0;
};

}  // namespace driftline
