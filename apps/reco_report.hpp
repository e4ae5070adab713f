// What `reco` says about one frame: a summary for people, and JSON for scripts.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "stream/stream.hpp"

namespace driftline {

std::string statsJson(const FrameOutcome& outcome);
void printSummary(const FrameOutcome& outcome);

/// What an input has besides the clusters that go into its archive, by the names of a frame's groups.
std::set<std::string_view> leftOutOfArchive(const Input& input);

}  // namespace driftline
