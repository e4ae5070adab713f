// What `reco` needs for --match and --sources.
#pragma once

#include "chain/totals.hpp"
#include "command.hpp"
#include "event/global_tracks.hpp"

namespace driftline {

struct MatchOptions {
  bool match = false;
  std::string sourceList;

  void declareIn(Command& command);

  /// Empty unless matching was asked for.
  SourceMask sources() const;
};

void printMatches(const Totals& totals);

}  // namespace driftline
