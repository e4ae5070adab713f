#pragma once

#include <optional>

#include "compute/queue.hpp"
#include "io/archive_file.hpp"
#include "support/files.hpp"

namespace driftline {

struct RestoredCounts {
  u64 clusters = 0;
  std::optional<u64> digits;
};

/// Writes one frame of an archive as readArchive and writeFrame would, within a limit on memory. Each stretch of the
/// frame must fit by itself. The caller commits the output.
RestoredCounts restoreWithinLimit(Queue& queue, const ArchiveFile& archive, u64 frameNumber, u32 limitMib,
                                  OutputFile& output);

}  // namespace driftline
