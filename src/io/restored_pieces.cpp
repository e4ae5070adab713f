#include "io/restored_pieces.hpp"

#include "archive/stretch_reader.hpp"
#include "chain/stretches/canonical_merge.hpp"
#include "chain/stretches/memory_plan.hpp"
#include "io/datasets/hdf5_pieces.hpp"
#include "io/frame_file.hpp"

namespace driftline {

RestoredCounts restoreWithinLimit(Queue& queue, const ArchiveFile& archive, u64 frameNumber, u32 limitMib,
                                  OutputFile& output) {
  u64 largest = 1;
  StretchReader reader = archive.read([&](Bytes file) {
    Record frame = ArchiveIndex(file).frame(frameNumber, queue.info().threads, ArchiveFile::forget);
    for (const Record& stretch : stretchesOf(frame)) largest = std::max(largest, storedRowsOf(stretch));
    requireRoomToDecode(frame, limitMib);
    return StretchReader(queue, std::move(frame), frameNumber);
  });

  Hdf5Appender file(output);
  CanonicalMerge merge(scratchFolderFor(output.path()));
  RestoredCounts counts;
  Frame frame;
  while (archive.read([&](Bytes /*file*/) { return reader.next(frame); })) {
    ArchiveFile::forget(reader.record().whole);
    counts.clusters += frame.clusters.size();
    if (frame.digits) counts.digits = counts.digits.value_or(0) + frame.digits->size();
    if (!frame.events) merge.add(takeRows(frame));
    writeFrame(file, frame);
    takeRows(frame);
  }
  merge.read(std::max<u64>(largest / 2, 1U << 14U), [&](RowSet rows) {
    giveRows(std::move(rows), frame);
    writeFrame(file, frame);
    takeRows(frame);
  });
  file.close();
  return counts;
}

}  // namespace driftline
