#include "match_options.hpp"

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "detector/identifier_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace driftline {

void MatchOptions::declareIn(Command& command) {
  command.options.insert(command.options.end(),
                         {{"--match", &match, "", "Match the tracks to the frame's layer hits, and find vertices"},
                          {"--sources", &sourceList, "LIST",
                           "Match, but make only these kinds of global track, as ITS-TPC,TPC-TOF; default: all"}});
}

SourceMask MatchOptions::sources() const {
  if (sourceList.empty()) return match ? matchedSources() : SourceMask();
  const SourceMask named = parseSources(sourceList);
  const SourceMask made = named & matchedSources();
  if (made.empty()) throw UsageError("--sources needs at least one of " + formatMask(matchedSources()));
  if (made != named && named != ~SourceMask()) {
    warn(fmt::format("--sources: matching does not make {}", formatMask(named & ~made)));
  }
  return made;
}

void printMatches(const Totals& totals) {
  const std::array<u64, sourceCount>& bySource = totals.globalTracks;
  printLine("global", fmt::format("{}, {} {}", counted(std::reduce(bySource.begin(), bySource.end()), "track"),
                                  withThousands(totals.vertices), totals.vertices == 1 ? "vertex" : "vertices"));
  for (u32 source = 0; source < sourceCount; ++source) {
    if (bySource.at(source) == 0) continue;
    printLine("", fmt::format("{} {}", withThousands(bySource.at(source)), nameOf(static_cast<TrackSource>(source))));
  }
}

}  // namespace driftline
