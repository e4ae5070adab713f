#pragma once

#include "chain/stretches/job.hpp"

namespace driftline {

/// For a frame without events.
void reconstructByTime(const StretchJob& job);

}  // namespace driftline
