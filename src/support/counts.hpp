#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "portable/types.hpp"

namespace driftline {

/// Named counters, in the order of their first use.
using Counts = std::vector<std::pair<std::string, u64>>;

inline void addCount(Counts& counts, std::string_view name, u64 amount) {
  const auto found = std::find_if(counts.begin(), counts.end(), [&](const auto& count) { return count.first == name; });
  if (found == counts.end()) {
    counts.emplace_back(name, amount);
  } else {
    found->second += amount;
  }
}

/// 0 if there is none of that name.
inline u64 countOf(const Counts& counts, std::string_view name) {
  const auto found = std::ranges::find(counts, name, &Counts::value_type::first);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace driftline
