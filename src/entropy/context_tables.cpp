#include "entropy/context_tables.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "entropy/bit_io.hpp"

namespace driftline {
namespace {

using Counts = std::array<u32, alphabetSize>;

/// A table is stored as square roots of counts, whose noise is the same for rare and for common symbols.
using Roots = std::array<u32, alphabetSize>;
constexpr u32 largestRoot = 4095;

/// Costs are in 1/65536 bit, and in integers so that every machine cuts the trees alike.
constexpr u32 costFraction = 16;

constexpr auto logarithms = [] {
  std::array<u32, 1025> table{};  // of 1 + i / 1024
  for (u64 i = 0; i < table.size(); ++i) {
    u64 value = (1024 + i) << 20U;
    for (u32 bit = costFraction + 1; bit-- > 0; value = value * value >> 30U) {
      if (value >> 31U == 0) continue;
      table[i] |= 1U << bit;
      value >>= 1U;
    }
  }
  return table;
}();

i64 nLogN(u32 n) {
  const u32 exponent = std::bit_width(n | 1U) - 1;
  const u32 mantissa = (n << (31 - exponent)) & 0x7FFFFFFFU;
  const u32 below = logarithms[mantissa >> 21U];
  const u32 between = (logarithms[(mantissa >> 21U) + 1] - below) * ((mantissa >> 5U) & 0xFFFFU) >> 16U;
  return i64{n} * ((exponent << costFraction) + below + between);
}

u32 squareRoot(u32 value) { return static_cast<u32>(sqrt(static_cast<f32>(value)) + 0.5F); }

/// Predicts each root from the table before, scaled as the roots just coded suggest, and sizes the code for the error.
class RootPredictor {
 public:
  explicit RootPredictor(const Roots& before) : before_(before) {}

  u32 expected(u32 symbol) const {
    return std::min(largestRoot, ((2 * before_[symbol] + 1) * here_ + there_ / 2) / std::max(there_, 1U));
  }
  u32 order() const { return std::bit_width(error_ / 8); }

  void learn(u32 symbol, u32 root, u32 foldedError) {
    here_ = here_ / 2 + root;
    there_ = there_ / 2 + 2 * before_[symbol] + 1;
    error_ = error_ / 2 + 2 * foldedError;
  }

 private:
  const Roots& before_;
  u32 here_ = 0;
  u32 there_ = 0;
  u32 error_ = 0;
};

class TreeLearner {
 public:
  TreeLearner(BitWriter& out, const FieldHistograms& field, u32 weight)
      : out_(out), field_(field), weight_(weight), splits_(std::size_t{2} << field.depth) {}

  void write() {
    Counts all{};
    prune(1, 0, all);
    writeNode(1, 0);
  }

 private:
  /// Adds the node's counts to `parent`, and returns the least cost of its symbols and tables.
  i64 prune(u32 node, u32 depth, Counts& parent) {
    Counts counts{};
    i64 splitCost = 0;
    if (depth == field_.depth) {
      std::copy_n(&field_.counts[std::size_t{node - (1U << depth)} * alphabetSize], alphabetSize, counts.begin());
      sampleSize_ = std::accumulate(counts.begin(), counts.end(), sampleSize_);
      if (sampleSize_ > maxSampleSize) throw Error("tables cannot be learnt from more than 33,554,432 symbols a field");
    } else {
      splitCost = prune(2 * node, depth + 1, counts) + prune(2 * node + 1, depth + 1, counts);
    }
    const u32 total = std::accumulate(counts.begin(), counts.end(), 0U);
    if (total == 0) return i64{8} << costFraction;

    i64 cost = nLogN(total);
    i64 used = 0;
    for (u32 symbol = 0; symbol < alphabetSize; ++symbol) {
      if (counts[symbol] == 0) continue;
      cost -= nLogN(counts[symbol]);
      parent[symbol] += counts[symbol];
      ++used;
    }
    // Besides being stored, a table fits its sample better than the rest, by about a bit and a half a symbol.
    cost += ((24 + 4 * used) << costFraction) / weight_ + (weight_ > 1 ? (4 * used) << (costFraction - 1) : 0);
    if (depth == field_.depth || cost <= splitCost) return cost;
    splits_[node] = 1;
    return splitCost;
  }

  void writeNode(u32 node, u32 depth) {
    out_.bits(splits_[node], 1);
    if (splits_[node] != 0) {
      writeNode(2 * node, depth + 1);
      writeNode(2 * node + 1, depth + 1);
      return;
    }
    const u32 below = field_.depth - depth;
    const auto groups = field_.counts.subspan(std::size_t{(node - (1U << depth)) << below} * alphabetSize,
                                              std::size_t{alphabetSize} << below);
    Counts counts{};
    for (std::size_t at = 0; at < groups.size(); at += alphabetSize) {
      for (u32 symbol = 0; symbol < alphabetSize; ++symbol) counts[symbol] += groups[at + symbol];
    }
    writeTable(counts);
  }

  void writeTable(const Counts& counts) {
    Roots roots{};
    u32 first = alphabetSize;
    u32 end = 0;
    for (u32 symbol = 0; symbol < alphabetSize; ++symbol) {
      if (counts[symbol] == 0) continue;
      roots[symbol] = std::min(largestRoot, squareRoot((counts[symbol] + 1) / 2));
      first = std::min(first, symbol);
      end = symbol + 1;
    }
    out_.bits(end == 0 ? 0 : 1, 1);
    if (end == 0) return;
    out_.bits(first, 6);
    out_.bits(end - 1, 6);
    RootPredictor predictor(before_);
    for (u32 symbol = first; symbol < end; ++symbol) {
      const u32 error = foldSign(asSigned(roots[symbol] - predictor.expected(symbol)));
      out_.golomb(error, predictor.order());
      predictor.learn(symbol, roots[symbol], error);
    }
    before_ = roots;
  }

  BitWriter& out_;
  const FieldHistograms& field_;
  i64 weight_;
  u64 sampleSize_ = 0;
  std::vector<u8> splits_;
  Roots before_{};
};

/// Every symbol gets some share, so that tables from a sample can code anything.
Thresholds startsOf(const Roots& roots) {
  const auto weightOf = [](u64 root) { return 16 * root * root + 1; };
  u64 total = 0;
  for (const u32 root : roots) total += weightOf(root);
  const u64 scale = (u64{probabilityScale - alphabetSize} << 40U) / total;
  Thresholds starts{};
  u64 below = 0;
  for (u32 symbol = 0; symbol < alphabetSize; below += weightOf(roots[symbol++])) {
    starts.at[symbol] = static_cast<u16>(symbol + (below * scale >> 40U));
  }
  return starts;
}

class TreeReader {
 public:
  TreeReader(BitReader& in, std::vector<Thresholds>& starts) : in_(in), starts_(starts) {}

  void readNode(std::span<u16> contexts) {
    if (in_.bits(1) != 0) {
      if (contexts.size() == 1) throw Error("a tree of contexts is too deep");
      readNode(contexts.first(contexts.size() / 2));
      readNode(contexts.last(contexts.size() / 2));
      return;
    }
    std::ranges::fill(contexts, static_cast<u16>(starts_.size()));
    starts_.push_back(startsOf(readRoots()));
  }

 private:
  Roots readRoots() {
    Roots roots{};
    if (in_.bits(1) == 0) return roots;
    const u32 first = in_.bits(6);
    const u32 last = in_.bits(6);
    RootPredictor predictor(before_);
    for (u32 symbol = first; symbol <= last; ++symbol) {
      const u32 error = in_.golomb(predictor.order());
      roots[symbol] = predictor.expected(symbol) + asUnsigned(unfoldSign(error));
      if (roots[symbol] > largestRoot) throw Error("a table holds an impossible probability");
      predictor.learn(symbol, roots[symbol], error);
    }
    before_ = roots;
    return roots;
  }

  BitReader& in_;
  std::vector<Thresholds>& starts_;
  Roots before_{};
};

}  // namespace

std::vector<u8> learnTables(std::span<const FieldHistograms> fields, u32 weight) {
  BitWriter out;
  for (const FieldHistograms& field : fields) TreeLearner(out, field, weight).write();
  return std::move(out).finish();
}

ContextTables expandTables(std::span<const u8> stored, u32 fields) {
  constexpr std::size_t contexts = std::size_t{1} << contextBits;
  if (fields * contexts > 0x10000) throw Error("there are more contexts than 16 bits can number");
  ContextTables tables;
  tables.tableOfContext.resize(fields * contexts);
  BitReader in(stored);
  for (u32 field = 0; field < fields; ++field) {
    TreeReader(in, tables.starts).readNode(std::span(tables.tableOfContext).subspan(field * contexts, contexts));
  }
  in.expectEnd();
  tables.starts.emplace_back();
  return tables;
}

}  // namespace driftline
