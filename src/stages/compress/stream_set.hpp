// The streams of one frame, of clusters or of digits: how they are put together, and found again.
#pragma once

#include <span>
#include <vector>

#include "compute/queue.hpp"
#include "entropy/rans.hpp"

namespace driftline {

class StreamSetWriter {
 public:
  /// A batch has at most `batchSize` streams, each of at most so many symbols and words of plain bits.
  StreamSetWriter(Queue& queue, u32 batchSize, u32 symbolsEach, u32 plainWordsEach);

  BatchTarget target() const { return {{shares_, plain_, sharesEach_, plainEach_}, plainWords_, words_}; }

  /// The first `streams` of the target, one after the other. Waits.
  Buffer<u16> collect(u32 streams);

  /// The sizes of all that were collected, each as its difference from the one before.
  std::vector<u8> storedSizes() const;

 private:
  Queue& queue_;
  u32 sharesEach_, plainEach_;
  Buffer<u32> shares_;
  Buffer<u16> plain_;
  Buffer<u32> plainWords_, words_;
  std::vector<u32> sizes_;
  u64 totalWords_ = 0;
};

struct StreamSet {
  std::span<const u16> words;
  std::vector<u32> offsets;  ///< where each stream starts, and the last ends

  u32 size() const { return static_cast<u32>(offsets.size() - 1); }
};

/// Throws unless so many streams fill exactly `payload`.
StreamSet openStreams(std::span<const u8> storedSizes, u32 streams, std::span<const u8> payload);

}  // namespace driftline
