// The first byte chooses digits, and what the rest does: it either disturbs them before a round trip, or damages their
// archive behind the container's checksums, which must then be refused or give the same digits.
#include <cstdlib>
#include <random>

#include "backends/backends.hpp"
#include "digits/cases.hpp"

namespace driftline {
namespace {

void roundTrip(Queue& queue, std::minstd_rand random, Bytes noise) {
  std::size_t used = 0;
  const DigitColumns digits = arbitraryDigits(static_cast<u32>(std::min<std::size_t>(noise.size(), 2200)),
                                              [&] { return random() + noise[used++ % noise.size()]; });
  if (unpacked(queue, packed(queue, digits)) != inCanonicalOrder(digits)) std::abort();
}

/// Each edit is a part, a place in it and a byte.
void damage(Queue& queue, std::minstd_rand random, Bytes edits) {
  const DigitColumns digits = arbitraryDigits(random() % 8 == 0 ? 2100 : 60, random);
  constexpr std::size_t eventsPart = 3;  // which says what the times mean
  bool keepsEvents = true;
  const std::vector<u8> file = withEditedParts(packed(queue, digits), [&](Parts& parts) {
    for (edits = edits.first(std::min<std::size_t>(edits.size(), 64)); edits.size() >= 4; edits = edits.subspan(4)) {
      std::vector<u8>& part = parts[edits[0] % parts.size()];
      const std::size_t place = (edits[1] + std::size_t{256} * edits[2]) % (part.size() + 1);
      if (edits[0] >= 240 || place == part.size()) part.resize(place + 1);
      part[place] = edits[3];
      keepsEvents = keepsEvents && &part != &parts[eventsPart];
    }
  });
  try {
    if (unpacked(queue, file) != inCanonicalOrder(digits) && keepsEvents) std::abort();
  } catch (const Error&) {
    // Refusing is right.
  }
}

}  // namespace
}  // namespace driftline

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const driftline::u8* data, std::size_t size) {
  using namespace driftline;
  static const std::unique_ptr<Queue> simd = openQueue("cpu", 1);
  static const std::unique_ptr<Queue> scalar = openQueue("cpu-scalar", 1);
  if (size < 2) return 0;
  const u32 choice = data[0];
  Queue& queue = choice % 2 == 0 ? *simd : *scalar;
  (choice % 8 < 2 ? roundTrip : damage)(queue, std::minstd_rand(choice + 1), Bytes(data, size).subspan(1));
  return 0;
}
