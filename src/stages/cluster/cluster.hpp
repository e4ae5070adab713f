// The cluster finder; docs/digits.md explains its method.
#pragma once

#include <vector>

#include "compute/queue.hpp"
#include "event/device_frame.hpp"
#include "event/frame.hpp"
#include "stages/cluster/cluster_settings.hpp"
#include "stages/cluster/pad_census.hpp"
#include "support/counts.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(ClusterSettings& settings);

struct FoundClusters {
  OrderedClusters ordered;         ///< `inputIndex` is the identity
  std::vector<PadAddress> masked;  ///< the frame's dead pads, and those that were found to be noisy
  std::vector<Flood> floods;
};

/// For a frame that has digits.
FoundClusters findClusters(Queue& queue, const Frame& frame, const ClusterSettings& settings, Counts& counts);

/// For a frame that has one stretch of the digits. Adds the counts of those that were left out or added up.
void addToCensus(Queue& queue, const Frame& frame, const ClusterSettings& settings, PadCensus& census, Counts& counts);

}  // namespace driftline
