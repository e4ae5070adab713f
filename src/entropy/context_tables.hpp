// Probability tables for many contexts, learnt from histograms and cheap to store.
//
// A field's contexts are the leaves of a binary tree over their bits, highest first. The tree is cut back wherever a
// table of its own would cost more than it saves, so a small event gets a few tables and a large frame thousands.
#pragma once

#include <span>
#include <vector>

#include "entropy/rans.hpp"

namespace driftline {

/// CodeTables in host memory.
struct ContextTables {
  std::vector<u16> tableOfContext;
  std::vector<Thresholds> starts;
};

struct FieldHistograms {
  std::span<const u32> counts;  ///< `alphabetSize` for each of 2^depth groups of contexts
  u32 depth = 0;
};

/// Keeps the sums of counts, and the stored roots, in range.
constexpr u32 maxSampleSize = 1U << 25U;

/// The stored form of the best tables for a sample that stands for `weight` times as many symbols.
std::vector<u8> learnTables(std::span<const FieldHistograms> fields, u32 weight);

/// Throws unless `stored` describes tables for exactly so many fields.
ContextTables expandTables(std::span<const u8> stored, u32 fields);

}  // namespace driftline
