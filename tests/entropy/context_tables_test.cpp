#include "entropy/context_tables.hpp"

#include "entropy/bit_io.hpp"
#include "support/errors.hpp"

namespace driftline {
namespace {

constexpr u32 lastContext = (1U << contextBits) - 1;

/// One field with two groups of contexts, which show only symbol 3 and only symbol 40.
ContextTables tablesFor(u32 countOfEach) {
  std::vector<u32> counts(std::size_t{2} * alphabetSize);
  counts[3] = counts[alphabetSize + 40] = countOfEach;
  const FieldHistograms field{counts, 1};
  return expandTables(learnTables({&field, 1}, 1), 1);
}

u32 frequencyOf(const ContextTables& tables, u32 context, u32 symbol) {
  const CodeTables view{{tables.tableOfContext.data(), lastContext + 1}, {tables.starts.data(), static_cast<u32>(tables.starts.size())}};
  return view.share(view.tableFor(0, context), symbol) >> 16U;
}

TEST(ContextTables, ContextsGetTheirOwnTablesOnlyWhereThatPays) {
  const ContextTables few = tablesFor(4);
  EXPECT_EQ(few.tableOfContext[0], few.tableOfContext[lastContext]);
  const ContextTables many = tablesFor(100'000);
  EXPECT_GT(frequencyOf(many, 0, 3), 0.99 * probabilityScale);
  EXPECT_GT(frequencyOf(many, lastContext, 40), 0.99 * probabilityScale);
}

TEST(ContextTables, EverySymbolKeepsAShareHoweverSkewedTheSample) {
  for (const u32 count : {0U, 1U, maxSampleSize / 2}) {
    const ContextTables tables = tablesFor(count);
    u32 sum = 0;
    for (u32 symbol = 0; symbol < alphabetSize; ++symbol) {
      EXPECT_GT(frequencyOf(tables, 0, symbol), 0U);
      sum += frequencyOf(tables, 0, symbol);
    }
    EXPECT_EQ(sum, probabilityScale);
  }
}

TEST(ContextTables, CountsThatWouldWrapAreRefusedWithTheLimit) {
  expectToContain(errorOf([] { tablesFor(0x80000000U); }), "33,554,432");
}

TEST(BitIo, NumbersComeBackAndTheEndIsAnError) {
  const std::vector<i32> numbers{0, -1, 1, 12'345, -(1 << 28)};
  BitWriter out;
  for (const i32 number : numbers) out.golomb(foldSign(number), 2);
  const std::vector<u8> bytes = std::move(out).finish();
  BitReader in(bytes);
  for (const i32 number : numbers) EXPECT_EQ(unfoldSign(in.golomb(2)), number);
  in.expectEnd();
  expectToContain(errorOf([&] { in.golomb(2); }), "ends too soon");
}

}  // namespace
}  // namespace driftline
