// Which pads are noisy, for a frame whose digits come in stretches of time.
#pragma once

#include <vector>

#include "event/flood.hpp"
#include "event/frame.hpp"
#include "stages/cluster/cluster_settings.hpp"
#include "support/counts.hpp"

namespace driftline {

/// Sums over the calibrated digits of all stretches so far. Starts empty.
struct PadCensus {
  std::vector<u32> samples;    ///< by pad
  std::vector<u32> rowLimits;  ///< for each row, the complement of its first digit's time, and its last one's
  std::vector<Flood> floods;
};

/// A tight spiral keeps a pad busy too, but for less than one drift.
u32 fewestNoisySamples(const Detector& detector);

/// For each row, whether its module has a flood, so that its pads are busy without being noisy. Empty if none has, or
/// if most have: that is how samples on a pedestal look.
std::vector<u8> rowsSparedFromMasking(const Detector& detector, const std::vector<Flood>& floods);

/// The frame's dead pads and its noisy ones, as findClusters would mask them in the whole frame.
std::vector<PadAddress> padsToMask(const Frame& frame, const ClusterSettings& settings, const PadCensus& census,
                                   Counts& counts);

}  // namespace driftline
