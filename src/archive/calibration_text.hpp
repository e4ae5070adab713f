// What a record says of the maps and tables that its frame was reconstructed with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "event/frame.hpp"

namespace driftline {

/// A line for each.
std::string describeCalibration(const Frame& frame);

/// Of the maps and tables in such a text, those that move or bend tracks and that `frame` has nothing in place of.
std::vector<std::string_view> correctionsLackedBy(const Frame& frame, std::string_view recorded);

}  // namespace driftline
