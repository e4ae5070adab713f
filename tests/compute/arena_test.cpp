#include "compute/arena.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "backends/cpu/host_memory.hpp"
#include "compute/sanitizers.hpp"
#include "support/error.hpp"

namespace driftline {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = kibibyte * kibibyte;

/// A device of 16 MiB. Its pieces are adjacent in any case, so that wrongly merging them would show.
class SmallMemory final : public DeviceMemory {
 public:
  explicit SmallMemory(bool isContiguous) : isContiguous_(isContiguous) {}

  std::size_t granule() const override { return 64 * kibibyte; }
  bool isContiguous() const override { return isContiguous_; }
  std::byte* grow(std::size_t bytes) override {
    if (held + bytes > 16 * mebibyte) return nullptr;
    std::byte* piece = addresses_.grow(bytes);
    held += pieces[piece] = bytes;
    return piece;
  }
  void giveBack(std::byte* piece) noexcept override { held -= pieces.extract(piece).mapped(); }

  std::map<std::byte*, std::size_t> pieces;
  std::size_t held = 0;

 private:
  /// Only counts: nothing reads or writes there.
  struct Addresses {
    std::byte* grow(std::size_t bytes) { return first + (used += bytes) - bytes; }
    HostMemory reserved;
    std::byte* first = reserved.grow(reserved.granule());
    std::size_t used = 0;
  } addresses_;
  bool isContiguous_;
};

/// Takes and releases at random, and checks each buffer against the others.
void playFrame(Arena& arena, const SmallMemory& memory) {
  std::mt19937 random(1);
  std::map<std::byte*, std::size_t> live;
  for (u32 step = 0; step < 2000; ++step) {
    if (live.size() > random() % 40) {
      arena.release(live.extract(std::next(live.begin(), static_cast<long>(random() % live.size()))).key());
      continue;
    }
    const std::size_t bytes = 1 + random() % (std::size_t{1} << (random() % 19));
    auto* first = static_cast<std::byte*>(arena.take(bytes));
    ASSERT_EQ(reinterpret_cast<u64>(first) % bufferAlignment, 0U);
    for (const auto& [other, size] : live) ASSERT_TRUE(first + bytes <= other || other + size <= first);
    const auto& [piece, size] = memory.isContiguous() ? *memory.pieces.rbegin() : *--memory.pieces.upper_bound(first);
    ASSERT_LE(first + bytes, piece + size);
    live.emplace(first, bytes);
  }
  for (const auto& [first, bytes] : live) arena.release(first);
}

TEST(Arena, ARepeatedFrameTakesNoMoreMemory) {
  SmallMemory memory(true);
  Arena arena(memory);
  playFrame(arena, memory);
  const std::size_t afterFirst = memory.held;
  playFrame(arena, memory);
  EXPECT_EQ(memory.held, afterFirst);
  EXPECT_EQ(arena.peakBytes(), afterFirst);
  EXPECT_LE(arena.peakLiveBytes(), afterFirst);
}

TEST(Arena, KeepsBuffersWithinPiecesAndGivesAllBack) {
  SmallMemory memory(false);
  {
    Arena arena(memory);
    playFrame(arena, memory);
    // This fits only once the many small pieces are gone.
    arena.release(arena.take(15 * mebibyte));
  }
  EXPECT_EQ(memory.held, 0U);
}

TEST(Arena, SaysWhyMemoryRanOutAndGoesOn) {
  SmallMemory memory(true);
  Arena arena(memory);
  void* first = arena.take(2 * mebibyte);
  EXPECT_THAT(
      [&] { arena.take(15 * mebibyte); },
      ThrowsMessage<Error>(HasSubstr("15.0 MiB are needed on top of the 2.0 MiB in use, and the device has no")));
  arena.setLimit(4 * mebibyte);
  EXPECT_THAT([&] { arena.take(3 * mebibyte); }, ThrowsMessage<Error>(HasSubstr("the limit is 4.0 MiB")));
  arena.release(first);
  EXPECT_EQ(arena.take(3 * mebibyte), first);
}

TEST(HostMemory, ReturnsThePagesOfGapsButKeepsBuffers) {
  HostMemory memory;
  Arena arena(memory);
  void* gap = arena.take(40 * mebibyte);
  auto* kept = static_cast<u8*>(arena.take(100));
  std::memset(gap, 1, 40 * mebibyte);
  std::memset(kept, 2, 100);
  arena.release(gap);
  std::memset(arena.take(42 * mebibyte), 3, 42 * mebibyte);

  std::vector<u8> isResident(84 * mebibyte / 4096);
  ASSERT_EQ(mincore(gap, 84 * mebibyte, isResident.data()), 0);
  EXPECT_LE(std::count(isResident.begin(), isResident.end(), 1) * 4096U, arena.peakBytes());
  EXPECT_LE(arena.peakBytes(), 56 * mebibyte);
  EXPECT_EQ(kept[99], 2);
}

TEST(HostMemory, ShowsAddressSanitizerTheBounds) {
  if (!withAddressSanitizer) GTEST_SKIP() << "needs AddressSanitizer";
  HostMemory memory;
  Arena arena(memory);
  auto* buffer = static_cast<u8*>(arena.take(bufferAlignment));
  arena.take(1);
  EXPECT_DEATH(static_cast<volatile u8*>(buffer)[bufferAlignment] = 1, "use-after-poison");
  arena.release(buffer);
  EXPECT_DEATH(static_cast<volatile u8*>(buffer)[0] = 1, "use-after-poison");
}

}  // namespace
}  // namespace driftline
