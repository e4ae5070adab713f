#pragma once

#include "chain/stretches/job.hpp"

namespace driftline {

/// For a frame of events. Each stretch is as many whole events as fit, so nothing overlaps.
void reconstructByEvents(const StretchJob& job);

}  // namespace driftline
