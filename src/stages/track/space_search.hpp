#pragma once

#include "stages/track/track.hpp"

namespace driftline {

/// findSegments for modules at any pose. A segment may run through its rows either way, and with a trigger may pass
/// from one drift volume to the other.
Candidates searchSpace(Queue& queue, const SearchInput& input, Counts& counts);

}  // namespace driftline
