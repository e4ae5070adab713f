#pragma once

#include <string>

#include "support/counts.hpp"

namespace driftline {

/// For a frame that has clusters but gave no track: the step at which the last candidates were lost, and what to check.
std::string whyNoTracks(const Counts& counts);

}  // namespace driftline
