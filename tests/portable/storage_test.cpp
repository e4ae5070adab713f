#include <gtest/gtest.h>

#include <bitset>
#include <cmath>
#include <limits>
#include <random>

#include "portable/bit_set.hpp"
#include "portable/charge_sample.hpp"
#include "portable/half.hpp"

namespace driftline {
namespace {

constexpr f32 infinity = std::numeric_limits<f32>::infinity();
constexpr u16 largestHalfBits = 0x7BFF;

TEST(Half, EveryFiniteValueIsWhatTheStandardSaysAndRoundTrips) {
  for (u16 bits = 0; bits <= largestHalfBits; ++bits) {
    const int exponent = bits / 1024;
    const auto value =
        static_cast<f32>(std::ldexp(bits % 1024 + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25));
    ASSERT_EQ(toFloat(Half{bits}), value);
    ASSERT_EQ(halfFromFloat(value).bits, bits);
    ASSERT_EQ(bitsOf(highHalf(packHalves(1.0F, -value))), bitsOf(-value));
  }
}

TEST(Half, RoundsToNearestAndTiesToEven) {
  for (u16 bits = 0; bits < largestHalfBits; ++bits) {
    const f32 middle = (toFloat(Half{bits}) + toFloat(Half{static_cast<u16>(bits + 1)})) / 2;
    ASSERT_EQ(halfFromFloat(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(halfFromFloat(middle).bits, bits + bits % 2);
    ASSERT_EQ(halfFromFloat(std::nextafter(middle, infinity)).bits, bits + 1);
  }
}

TEST(Half, Saturates) {
  EXPECT_EQ(toFloat(halfFromFloat(1e9F)), largestHalf);
  EXPECT_EQ(toFloat(halfFromFloat(-infinity)), -largestHalf);
  EXPECT_EQ(toFloat(halfFromFloat(std::nanf(""))), -largestHalf);
}

TEST(Half, VariancesNeitherVanishNorOverflow) {
  const auto stored = [](f32 variance) { return restoredVariance(toFloat(halfFromFloat(storableVariance(variance)))); };
  for (u32 step = 0; step < 4000; ++step) {
    const auto variance = static_cast<f32>(4e-9 * std::pow(1e18, step / 4000.0));
    ASSERT_NEAR(stored(variance) / variance, 1, 1e-3) << variance;
  }
  for (const f32 variance : {-1.0F, 0.0F, 1e-30F, 1e30F, infinity, std::nanf("")}) {
    EXPECT_TRUE(std::isnormal(stored(variance)) && stored(variance) > 0) << variance;
  }
}

TEST(ChargeSample, RisesWithItsBitsAndRoundsToNearest) {
  for (u16 bits = 0; bits < 0xFFFF; ++bits) {
    const f32 value = toFloat(ChargeSample{bits});
    const f32 next = toFloat(ChargeSample{static_cast<u16>(bits + 1)});
    ASSERT_TRUE(value < next && next <= value * (1 + 0x1p-11F));
    ASSERT_EQ(chargeSampleFromFloat(value).bits, bits);
    ASSERT_EQ(chargeSampleFromFloat(std::nextafter((value + next) / 2, 0.0F)).bits, bits);
    ASSERT_EQ(chargeSampleFromFloat((value + next) / 2).bits, bits + 1);
  }
}

TEST(ChargeSample, Saturates) {
  EXPECT_EQ(chargeSampleFromFloat(infinity).bits, 0xFFFF);
  EXPECT_EQ(chargeSampleFromFloat(-5.0F).bits, 0);
  EXPECT_EQ(chargeSampleFromFloat(std::nanf("")).bits, 0);
}

static_assert((~BitSet<32>()).count() == 32 && (~BitSet<33>::of(32)).count() == 32 && BitSet<5>().empty());

TEST(BitSet, MatchesTheStandardLibrary) {
  constexpr u32 size = 70;
  std::mt19937 random(1);
  BitSet<size> a, b;
  std::bitset<size> expectedA, expectedB;
  for (u32 step = 0; step < 500; ++step) {
    std::swap(a, b);
    std::swap(expectedA, expectedB);
    const auto added = static_cast<u32>(random() % size);
    const auto removed = static_cast<u32>(random() % size);
    a.insert(added);
    a.erase(removed);
    expectedA.set(added).reset(removed);
    ASSERT_EQ((a & ~b).count(), (expectedA & ~expectedB).count());
    ASSERT_EQ(a != b, expectedA != expectedB);
    for (u32 i = 0; i < size; ++i) ASSERT_EQ((a | b).contains(i), expectedA[i] || expectedB[i]);
  }
}

}  // namespace
}  // namespace driftline
