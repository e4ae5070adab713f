// Lists of floods, on the host.
#pragma once

#include <string>
#include <vector>

#include "detector/detector.hpp"
#include "event/flood.hpp"
#include "support/counts.hpp"

namespace driftline {

/// Sorts by event, row and time, and makes one of those that overlap or touch.
void mergeFloods(std::vector<Flood>& floods);

/// The modules that have any of these floods, rising.
std::vector<u32> floodedModules(const Detector& detector, const std::vector<Flood>& floods);

/// The parts of floods that lie from one time bin up to another.
std::vector<Flood> floodsBetween(std::vector<Flood> floods, u64 from, u64 to);

u64 clustersIn(const std::vector<Flood>& floods);

/// Adds `floods` and `untracked_clusters`, if there are any floods.
void countFloods(const std::vector<Flood>& floods, Counts& counts);

/// Words for the user; empty without floods.
std::string floodWarning(const Detector& detector, const std::vector<Flood>& floods);

}  // namespace driftline
