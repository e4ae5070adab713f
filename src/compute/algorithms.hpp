// Algorithms across the device, with the same results on every back end.
#pragma once

#include "compute/queue.hpp"

namespace driftline {

/// Replaces each value by the sum of those before it, and returns the sum of all. Sums are modulo 2^32. Waits.
u32 exclusiveScan(Queue& queue, Span<u32> values);

/// The same without waiting. The sum goes to `total[0]`, unless `total` is empty.
void exclusiveScan(Queue& queue, Span<u32> values, Span<u32> total);

/// Sorts pairs by the lowest `keyBits` bits of their keys: stable, in place and without waiting.
void sortByKey(Queue& queue, Span<u32> keys, Span<u32> values, u32 keyBits);
void sortByKey(Queue& queue, Span<u64> keys, Span<u32> values, u32 keyBits);

/// The indices of the flags that are not 0, rising. Waits.
Buffer<u32> compact(Queue& queue, Span<const u8> flags);

}  // namespace driftline
