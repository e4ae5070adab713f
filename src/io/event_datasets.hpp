// /events, and the columns that say which event a cluster, digit or track belongs to.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "event/frame.hpp"
#include "io/hdf5_file.hpp"

namespace driftline {

/// /events, if the file has it, by rising number.
std::optional<Events> readEvents(const Hdf5Reader& file);

/// Fails at a number that is not among the events.
std::vector<u32> eventIndices(const Hdf5Reader& file, const Events& events, std::span<const u64> numbers);

/// The indices for the `count` rows of "/clusters" or "/digits". Without /events, this also sets `events` to those
/// that the rows name.
std::vector<u32> readEventColumn(const Hdf5Reader& file, const std::string& group, u64 count,
                                 std::optional<Events>& events);

void writeEvents(Hdf5Writer& file, const Events& events);

/// Writes the column `event` of a group, if there are events.
void writeEventColumn(Hdf5Writer& file, const std::string& group, const std::optional<Events>& events,
                      std::span<const u32> indices);

}  // namespace driftline
