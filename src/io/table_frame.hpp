#pragma once

#include "io/input.hpp"
#include "io/tables/table.hpp"

namespace driftline {

/// Places a table's points or clusters in the detector, which `overrides` must give, as it must the field.
Input frameFromTable(const Table& table, const FrameOverrides& overrides);

/// Of ignored columns that look like one that is missing. python/driftline/_columns.py has the same rules.
void warnOfMisnamedColumns(const Table& table, std::vector<std::string>& warnings);

/// The length of a frame that states none: one drift, or up to its last cluster or digit.
u64 binsToHold(const Frame& frame);

}  // namespace driftline
