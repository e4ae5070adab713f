#include "io/digit_input.hpp"

#include <algorithm>

#include "io/calibration/channel_map.hpp"
#include "io/event_datasets.hpp"
#include "io/off_detector.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

/// Digits by pad alone may come with a map, since tables for pads can need one.
void refuseMapBesidePads(const std::string& path, const std::string& channelMap) {
  if (channelMap.empty()) return;
  throw UsageError(path + ": has both 'channel' and sector,row,pad; drop either those three or --channel-map");
}

template <class T>
std::vector<T> readColumn(const DatasetReader& file, const std::string& name, u64 count) {
  if (const u64 length = file.length("/digits/" + name); length != count) {
    file.fail(
        fmt::format("/digits/{} has {}, but /digits/adc has {}", name, counted(length, "value"), withThousands(count)));
  }
  return file.read<T>("/digits/" + name, {count});
}

void requireOnPads(const DatasetReader& file, const Detector& detector, const DigitColumns& digits) {
  const std::optional<std::size_t> i = firstOffDetector(detector, digits, 1);
  if (!i) return;
  file.fail(fmt::format("digit {} is on sector {}, row {}, pad {}, which the detector {} does not have", *i,
                        digits.sector[*i], digits.row[*i], digits.pad[*i], detector.name));
}

}  // namespace

void warnOfUnconnected(const std::string& path, u64 count, std::vector<std::string>& warnings) {
  if (count == 0) return;
  warnings.push_back(fmt::format("{}: left out {} of channels without a pad", path, counted(count, "sample")));
}

DigitColumns readDigits(const DatasetReader& file, const Detector& detector, const std::string& channelMap,
                        std::optional<Events>& events, std::vector<std::string>& warnings) {
  if (!file.has("/digits")) file.fail("/digits is missing");
  const u64 count = file.requireAtMost(file.length("/digits/adc"), maxDigits, "digit");
  DigitColumns digits{.time = readColumn<u32>(file, "time", count), .adc = readColumn<u16>(file, "adc", count)};
  digits.event = readEventColumn(file, "/digits", count, events);
  if (const auto late = std::ranges::find_if(digits.time, [](u32 time) { return time >= digitTimeLimit; });
      late != digits.time.end()) {
    file.fail(fmt::format("/digits/time[{}] is {}, but must be below {}", late - digits.time.begin(), *late,
                          withThousands(digitTimeLimit)));
  }
  if (file.has("/digits/pad") || !file.has("/digits/channel")) {
    if (file.has("/digits/channel")) refuseMapBesidePads(file.path(), channelMap);
    digits.sector = readColumn<u8>(file, "sector", count);
    digits.row = readColumn<u8>(file, "row", count);
    digits.pad = readColumn<u16>(file, "pad", count);
    requireOnPads(file, detector, digits);
    return digits;
  }

  const ChannelMap map(channelMap, detector, file.path());
  const std::vector<u32> channels = readColumn<u32>(file, "channel", count);
  DigitColumns mapped;
  for (std::size_t i = 0; i < count; ++i) {
    if (!map.has(channels[i])) {
      file.fail(fmt::format("/digits/channel[{}] is {}, which is not in {}", i, channels[i], channelMap));
    }
    const auto at = map.padOf(channels[i]);
    if (!at) continue;
    mapped.append(at->sector, at->row, at->pad, digits.time[i], digits.adc[i]);
    if (events) mapped.event.push_back(digits.event[i]);
  }
  warnOfUnconnected(file.path(), count - mapped.size(), warnings);
  return mapped;
}

DigitColumns digitsFromTable(const Table& table, const Detector& detector, const std::string& channelMap,
                             std::span<const u32> eventOfRow, std::vector<std::string>& warnings) {
  std::optional<ChannelMap> map;
  if (table.has(Column::channel) && table.has(Column::pad)) refuseMapBesidePads(table.path, channelMap);
  if (!table[Column::channel].empty()) map.emplace(channelMap, detector, table.path);
  DigitColumns digits;
  for (std::size_t i = 0; i < table.rows(); ++i) {
    const TableRow row(table, i);
    const u32 time = row.index(Column::time, digitTimeLimit).value_or(0);
    const u32 adc = row.index(Column::adc, 0x10000).value_or(0);
    const auto at = map ? map->padOf(row) : padOfRow(row, detector);
    if (!at) continue;
    digits.append(at->sector, at->row, at->pad, time, adc);
    if (!eventOfRow.empty()) digits.event.push_back(eventOfRow[i]);
  }
  warnOfUnconnected(table.path, table.rows() - digits.size(), warnings);
  return digits;
}

void writeDigits(DatasetWriter& file, const DigitColumns& digits, const std::optional<Events>& events) {
  writeEventColumn(file, "/digits", events, digits.event);
  file.write("/digits/sector", digits.sector);
  file.write("/digits/row", digits.row);
  file.write("/digits/pad", digits.pad);
  file.write("/digits/time", digits.time);
  file.write("/digits/adc", digits.adc);
}

}  // namespace driftline
