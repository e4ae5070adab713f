#include "io/event_datasets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "event/events.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

std::vector<u32> eventIndices(const DatasetReader& file, const Events& events, std::span<const u64> numbers) {
  std::vector<u32> indices = indicesOfEvents(events, numbers);
  if (const auto unknown = std::ranges::find(indices, noIndex); unknown != indices.end()) {
    file.fail(
        fmt::format("has data of the event {}, which /events/event does not list", numbers[unknown - indices.begin()]));
  }
  return indices;
}

}  // namespace

std::optional<Events> readEvents(const DatasetReader& file) {
  if (!file.has("/events")) return std::nullopt;
  const u64 count = file.requireAtMost(file.length("/events/event"), maxEvents, "event");
  const std::vector<u64> numbers = file.read<u64>("/events/event", {count});
  Events events = eventsNamedIn(numbers);
  const std::vector<u32> indices = indicesOfEvents(events, numbers);
  std::vector<bool> seen(events.size());
  for (const u32 index : indices) {
    if (seen[index]) file.fail(fmt::format("/events/event lists the event {} twice", events.number[index]));
    seen[index] = true;
  }
  if (file.has("/events/timestamp")) {
    const std::vector<i64> timestamps = file.read<i64>("/events/timestamp", {count});
    events.timestamp.resize(count);
    for (std::size_t i = 0; i < count; ++i) events.timestamp[indices[i]] = timestamps[i];
  }
  return events;
}

std::vector<u32> readEventColumn(const DatasetReader& file, const std::string& group, u64 count,
                                 std::optional<Events>& events) {
  if (file.has(group + "/timestamp") && !(events && file.has("/events/timestamp"))) {
    file.fail(fmt::format("has {}/timestamp, but timestamps belong in /events/timestamp, beside /events/event", group));
  }
  if (!file.has(group + "/event")) {
    if (!events) return {};
    if (events->size() != 1 && count > 0) {
      file.fail(fmt::format("/events lists {}, but {}/event is missing", counted(events->size(), "event"), group));
    }
    std::vector<u32> allInFirst(count, 0);
    return allInFirst;
  }
  const std::vector<u64> numbers = file.read<u64>(group + "/event", {count});
  if (!events) events = eventsNamedIn(numbers);
  file.requireAtMost(events->size(), maxEvents, "event");
  return eventIndices(file, *events, numbers);
}

void writeEvents(DatasetWriter& file, const Events& events) {
  file.write("/events/event", events.number);
  if (!events.timestamp.empty()) file.write("/events/timestamp", events.timestamp);
}

void writeEventColumn(DatasetWriter& file, const std::string& group, const std::optional<Events>& events,
                      std::span<const u32> indices) {
  if (events) file.write(group + "/event", valuesAt(events->number, indices));
}

}  // namespace driftline
