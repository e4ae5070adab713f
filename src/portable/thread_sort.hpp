// Sorting by one thread, in place and without recursion. Copies of items are `auto`, because in OpenCL a T that is
// deduced from a pointer carries the pointer's address space.
#pragma once

#include "portable/types.hpp"

namespace driftline {

/// Orders by operator<.
struct Ascending {
  template <class T>
  DL_FN bool operator()(const T& a, const T& b) const {
    return a < b;
  }
};

/// Orders by what `Key{}(item)` gives.
template <class Key>
struct ByKey {
  template <class T>
  DL_FN bool operator()(const T& a, const T& b) const {
    return Key{}(a) < Key{}(b);
  }
};

/// Stable, and the quickest for a few items or for items that are nearly in order.
template <class T, class Less>
DL_FN void insertionSort(T* first, u32 count, Less less) {
  for (u32 next = 1; next < count; ++next) {
    const auto item = first[next];
    u32 hole = next;
    for (; hole > 0; --hole) {
      const auto before = first[hole - 1];
      if (!less(item, before)) break;
      first[hole] = before;
    }
    first[hole] = item;
  }
}

/// Puts `item` at `hole` or below it in a heap of `count` items.
template <class T, class Item, class Less>
DL_FN void siftDown(T* heap, u32 count, u32 hole, Item item, Less less) {
  while (hole < count / 2) {
    u32 child = 2 * hole + 1;
    const auto left = heap[child];
    const auto right = heap[child + 1 < count ? child + 1 : child];
    child += less(left, right) ? 1 : 0;
    const auto larger = heap[child];
    if (!less(item, larger)) break;
    heap[hole] = larger;
    hole = child;
  }
  heap[hole] = item;
}

/// O(n log n) at worst. Not stable, but items that compare equal end in the same order on every back end.
template <class T, class Less = Ascending>
DL_FN void sortByThread(T* first, u32 count, Less less = {}) {
  constexpr u32 fewItems = 32;
  if (count <= fewItems) {
    insertionSort(first, count, less);
    return;
  }
  for (u32 root = count / 2; root-- > 0;) siftDown(first, count, root, first[root], less);
  for (u32 last = count - 1; last > 0; --last) {
    const auto item = first[last];
    first[last] = first[0];
    siftDown(first, last, 0, item, less);
  }
}

}  // namespace driftline
