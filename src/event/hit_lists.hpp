#pragma once

#include "portable/span.hpp"

namespace driftline {

/// HitLists as kernels read them.
struct HitListsView {
  Span<const u32> offset;
  Span<const u32> hits;

  DL_FN u32 count(u32 list) const { return offset[list + 1] - offset[list]; }
  DL_FN Span<const u32> of(u32 list) const { return hits.slice(offset[list], count(list)); }
  DL_FN u32 first(u32 list) const { return hits[offset[list]]; }
  DL_FN u32 last(u32 list) const { return hits[offset[list + 1] - 1]; }
};

}  // namespace driftline
