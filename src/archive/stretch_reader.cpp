#include "archive/stretch_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "archive/archive.hpp"
#include "archive/cluster_record.hpp"
#include "archive/digit_record.hpp"
#include "event/events.hpp"
#include "portable/partition_point.hpp"

namespace driftline {
namespace {

template <class Columns>
Columns mergedByRow(const std::vector<Columns*>& parts) {
  struct Run {
    u32 padRow;
    const Columns* part;
    u32 first, end;
  };
  std::vector<Run> runs;
  std::size_t total = 0;
  for (const Columns* part : parts) {
    const auto padRowAt = [&](u32 place) { return part->sector[place] * maxRowsPerModule + part->row[place]; };
    const auto size = static_cast<u32>(part->size());
    for (u32 first = 0; first < size; first = runs.back().end) {
      const u32 padRow = padRowAt(first);
      runs.push_back(
          {padRow, part, first, partitionPoint(first + 1, size, [&](u32 at) { return padRowAt(at) == padRow; })});
    }
    total += size;
  }
  std::ranges::stable_sort(runs, {}, &Run::padRow);
  Columns merged;
  forEachMeasuredColumn<Columns>([&](auto member) {
    auto& column = merged.*member;
    column.reserve(total);
    for (const Run& run : runs) {
      column.insert(column.end(), (run.part->*member).data() + run.first, (run.part->*member).data() + run.end);
    }
    for (Columns* part : parts) part->*member = std::remove_reference_t<decltype(column)>();
  });
  return merged;
}

}  // namespace

void failToDecode(u64 frameNumber, const Error& cause) {
  throw Error(fmt::format("frame {} cannot be decoded: {}", frameNumber, cause.what()));
}

u64 storedRowsOf(const Record& stretch) {
  return stretch.kind == RecordKind::digits ? asDigitRecord(stretch).coded.header.digits
                                            : asClusterRecord(stretch).coded.header.clusters;
}

StretchReader::StretchReader(Queue& queue, Record frame, u64 frameNumber)
    : queue_(queue), frame_(std::move(frame)), frameNumber_(frameNumber) {
  try {
    const u64 limit = frame_.kind == RecordKind::digits ? maxDigits : maxClusters;
    u64 rows = 0;
    for (const Record& stretch : frame_.stretches) rows += storedRowsOf(stretch);
    if (rows > limit) throw Error(fmt::format("its stretches claim {} entries, and the limit is {}", rows, limit));
  } catch (const Error& error) {
    failToDecode(frameNumber_, error);
  }
}

bool StretchReader::next(Frame& stretch) {
  if (next_ == stretchesOf(frame_).size()) return false;
  ++next_;
  try {
    readStretch(queue_, record(), stretch);
    if (!frame_.stretches.empty()) requireContinuation(stretch);
  } catch (const Error& error) {
    failToDecode(frameNumber_, error);
  }
  return true;
}

void StretchReader::requireContinuation(const Frame& stretch) {
  if (next_ == 1) {
    events_.events = stretch.events;
  } else if (events_.events || stretch.events) {
    appendEvents(events_, {.events = stretch.events});
  }
  const std::vector<u32>& times = stretch.digits ? stretch.digits->time : stretch.clusters.time;
  if (stretch.events || times.empty()) return;
  const auto [earliest, latest] = std::ranges::minmax(times);
  if (latestTime_ && earliest <= *latestTime_) throw Error("the times of its stretches do not follow one another");
  latestTime_ = latest;
}

void mergeByRow(Frame& first, std::vector<Frame>& later) {
  if (later.empty()) return;
  const auto merge = [&](const auto& columnsIn) {
    std::vector parts{&columnsIn(first)};
    for (Frame& stretch : later) parts.push_back(&columnsIn(stretch));
    columnsIn(first) = mergedByRow(parts);
  };
  if (first.digits) return merge([](Frame& frame) -> DigitColumns& { return frame.digits.value(); });
  merge([](Frame& frame) -> ClusterColumns& { return frame.clusters; });
}

}  // namespace driftline
