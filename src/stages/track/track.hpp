#pragma once

#include <vector>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "physics/error_tuning.hpp"
#include "stages/track/track_settings.hpp"
#include "support/counts.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(TrackSettings& settings);

struct SearchInput {
  const DeviceConditions& conditions;
  const OrderedClusters& ordered;
  const GriddedHits& hits;
  TrackSettings settings;
  ErrorTuning tuning;
  f32 nominalMomentum;
};

/// Whether the search goes from row to row, so that depth rises along every segment, or through space.
bool searchesByRows(const GeometryTables& tables, const TrackSettings& settings);

/// Finds segments: stretches of one track. Only their inner state is set, and their timeZero is arbitrary.
Candidates findSegments(Queue& queue, const SearchInput& input, Counts& counts);

}  // namespace driftline
