// What `reco` needs for --match and --sources.
#pragma once

#include "command.hpp"
#include "event/frame.hpp"
#include "event/global_tracks.hpp"

namespace driftline {

struct MatchOptions {
  bool match = false;
  std::string sourceList;

  void declareIn(Command& command);

  /// Empty unless matching was asked for.
  SourceMask sources() const;
};

/// Reads the input's layer hits into its frame, and warns if there are none.
void addLayerHits(const std::string& path, Frame& frame);

void printMatches(const GlobalTracks& matches);

}  // namespace driftline
