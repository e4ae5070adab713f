#include "stages/compress/stream_set.hpp"

#include <cstdint>
#include <numeric>

#include "entropy/bit_io.hpp"
#include "stages/compress/stream_kernels.hpp"

namespace driftline {
namespace {

constexpr u32 streamSizeOrder = 6;

}  // namespace

StreamSetWriter::StreamSetWriter(Queue& queue, u32 batchSize, u32 symbolsEach, u32 plainWordsEach)
    : queue_(queue),
      sharesEach_(symbolsEach + 2),
      plainEach_(plainWordsEach + 1),
      shares_(queue.allocate<u32>(std::size_t{inWholeGroups(batchSize)} * sharesEach_)),
      plain_(queue.allocate<u16>(std::size_t{inWholeGroups(batchSize)} * plainEach_)),
      plainWords_(queue.allocate<u32>(inWholeGroups(batchSize))),
      words_(queue.allocate<u32>(inWholeGroups(batchSize) + 1)) {}

Buffer<u16> StreamSetWriter::collect(u32 streams) {
  std::vector<u32> offsets(streams + 1);
  queue_.download(words_.span().slice(0, streams), &offsets[1]);
  sizes_.insert(sizes_.end(), offsets.begin() + 1, offsets.end());
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  totalWords_ += offsets.back();
  if (totalWords_ > noIndex) throw Error("the frame takes more than 8 GiB, the most that an archive holds");

  const Span<u32> onDevice = words_.span().slice(0, streams + 1);
  queue_.upload(offsets.data(), onDevice);
  auto payload = queue_.allocate<u16>(offsets.back());
  queue_.run(streams, CollectStreams{target().scratch, plainWords_, onDevice, payload});
  return payload;
}

std::vector<u8> StreamSetWriter::storedSizes() const {
  BitWriter out;
  u32 before = 0;
  for (const u32 size : sizes_) {
    out.golomb(foldSign(static_cast<i32>(size - before)), streamSizeOrder);
    before = size;
  }
  return std::move(out).finish();
}

StreamSet openStreams(std::span<const u8> storedSizes, u32 streams, std::span<const u8> payload) {
  BitReader in(storedSizes);
  std::vector<u32> offsets{0};
  i64 size = 0;
  for (u32 stream = 0; stream < streams; ++stream) {
    size += unfoldSign(in.golomb(streamSizeOrder));
    if (size < 2 || offsets.back() + size > noIndex) throw Error("a stream has an impossible size");
    offsets.push_back(static_cast<u32>(offsets.back() + size));
  }
  in.expectEnd();
  if (2 * u64{offsets.back()} != payload.size()) throw Error("the streams' sizes do not add up");
  if (reinterpret_cast<std::uintptr_t>(payload.data()) % 2 != 0) throw Error("it lies at an odd address in memory");
  return {{reinterpret_cast<const u16*>(payload.data()), payload.size() / 2}, std::move(offsets)};
}

}  // namespace driftline
