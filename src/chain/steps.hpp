// The stages in order, from ordered clusters on: what a whole frame and a stretch of one share.
#pragma once

#include <functional>
#include "archive/archive.hpp"
#include "chain/reconstruction.hpp"
#include "chain/stage_clock.hpp"
#include "event/device_frame.hpp"

namespace driftline {

FittedTracks noTracks(Queue& queue);

/// Sets the result's collisions, matches and residuals, and adds to its floods and counts. Finds no tracks where no
/// output needs them.
FittedTracks findTracks(Queue& queue, const Frame& frame, const OrderedClusters& ordered, const Settings& settings,
                        WantedOutputs wanted, StageClock& clock, Reconstruction& result);

/// Sets the result's archive, which names its floods, and `clustersStored`.
ArchiveSummary archiveClusters(Queue& queue, const Frame& frame, const OrderedClusters& ordered,
                               const FittedTracks& tracks, Settings settings, Reconstruction& result,
                               const std::function<void()>& meanwhile = {});

}  // namespace driftline
