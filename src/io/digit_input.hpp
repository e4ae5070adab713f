// Digits in frame files and tables. The readers check that each lies on a pad of the detector.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "event/frame.hpp"
#include "io/datasets/dataset_reader.hpp"
#include "io/datasets/dataset_writer.hpp"
#include "io/tables/table.hpp"

namespace driftline {

/// `channelMap` is a path, needed where digits have a channel in place of sector, row and pad. `events` is as for
/// readEventColumn.
DigitColumns readDigits(const DatasetReader& file, const Detector& detector, const std::string& channelMap,
                        std::optional<Events>& events, std::vector<std::string>& warnings);
DigitColumns digitsFromTable(const Table& table, const Detector& detector, const std::string& channelMap,
                             std::span<const u32> eventOfRow, std::vector<std::string>& warnings);

/// `count` digits were on channels without a pad.
void warnOfUnconnected(const std::string& path, u64 count, std::vector<std::string>& warnings);

void writeDigits(DatasetWriter& file, const DigitColumns& digits, const std::optional<Events>& events);

}  // namespace driftline
