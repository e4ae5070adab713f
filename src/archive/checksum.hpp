#pragma once

#include "archive/bytes.hpp"

namespace driftline {

/// XXH64 of the XXH64s of each mebibyte, so that threads can share the work.
u64 checksumOf(Bytes bytes, u32 threads = 1);

}  // namespace driftline
