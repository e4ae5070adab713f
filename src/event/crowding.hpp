// Finds where rows are flooded, with digits or with clusters.
#pragma once

#include <string>
#include <vector>

#include "compute/queue.hpp"
#include "event/flood.hpp"
#include "event/frame.hpp"
#include "support/counts.hpp"

namespace driftline {

/// A run of `entriesPerPad` entries for each pad of a row is flooded if it has more than `perCell` in each pad and bin.
struct CrowdRule {
  u32 entriesPerPad;
  f32 perCell;
  u32 unitsPerBin;  ///< of the entries' times
};

/// `time` rises within each row. The floods are sorted by row and time, and their `clusters` are 0.
std::vector<Flood> findCrowds(Queue& queue, const Frame& frame, Span<const u32> time, Span<const u32> rowStart,
                              CrowdRule rule);

/// Sorts by event, row and time, and makes one of those that overlap or touch.
void mergeFloods(std::vector<Flood>& floods);

/// The modules that have any of these floods, rising.
std::vector<u32> floodedModules(const Detector& detector, const std::vector<Flood>& floods);

struct FloodedRange {
  u32 first, count;
};

/// Where each flood's clusters lie among these, which are in canonical order.
std::vector<FloodedRange> rangesOfFloods(Queue& queue, Span<const Cluster> clusters, Span<const u32> rowStart,
                                         const std::vector<Flood>& floods);

u64 clustersIn(const std::vector<Flood>& floods);

/// Adds `floods` and `untracked_clusters`, if there are any floods.
void countFloods(const std::vector<Flood>& floods, Counts& counts);

/// Words for the user; empty without floods.
std::string floodWarning(const Detector& detector, const std::vector<Flood>& floods);

}  // namespace driftline
