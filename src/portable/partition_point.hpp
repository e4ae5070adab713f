#pragma once

#include "portable/types.hpp"

namespace driftline {

/// The first index from `first` up to `end` for which `isBefore(index)` is false; it must stay false from there on.
template <class IsBefore>
DL_FN u32 partitionPoint(u32 first, u32 end, IsBefore isBefore) {
  while (first < end) {
    const u32 middle = first + (end - first) / 2;
    if (isBefore(middle)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

}  // namespace driftline
