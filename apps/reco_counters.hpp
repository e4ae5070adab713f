// The numbers by which a frame is watched; docs/streams.md lists them.
#pragma once

#include <optional>
#include <string>

#include "stream/stream.hpp"

namespace driftline {

struct FrameSizes {
  u64 clusters = 0, tracks = 0, archiveBytes = 0;
};

FrameSizes sizesOf(const FrameOutcome& outcome);

/// The share of the clusters that are on a track. Nothing without clusters, or if the tracks' hits are not at hand.
std::optional<double> attachedShare(const Reconstruction& result);

/// The message of a frame that failed. It names the input.
std::string failureOf(const FrameOutcome& outcome);

/// One line of JSON. `retry` is the command that reproduces a failure.
std::string countersLine(const FrameOutcome& outcome, const std::string& retry);

}  // namespace driftline
