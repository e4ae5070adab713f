#pragma once

#include <vector>

#include "event/frame.hpp"
#include "io/tables/table.hpp"

namespace driftline {

/// Sets the frame's events, or its timestamp, from the table's. Returns the index of each row's event, or nothing if
/// the table has no column `event`.
std::vector<u32> takeEvents(const Table& table, Frame& frame);

}  // namespace driftline
