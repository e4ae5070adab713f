#pragma once

#include "portable/types.hpp"

namespace driftline {

/// How many groups of `size` hold `count` items.
DL_FN constexpr u32 groupsOf(u32 count, u32 size) { return count / size + (count % size != 0 ? 1 : 0); }

}  // namespace driftline
