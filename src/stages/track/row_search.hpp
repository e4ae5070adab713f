#pragma once

#include "stages/track/track.hpp"

namespace driftline {

/// findSegments for a barrel, where every leg of a track crosses the rows in their order.
Candidates searchRows(Queue& queue, const SearchInput& input, Counts& counts);

}  // namespace driftline
