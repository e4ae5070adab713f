#include "match_options.hpp"

#include <fmt/core.h>

#include <array>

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

void printMatches(const GlobalTracks& matches) {
  if (matches.sources.empty()) return;
  std::array<u64, sourceCount> bySource{};
  for (const GlobalTrack& track : matches.tracks) ++bySource.at(static_cast<u32>(track.id.source()));
  printLine("global",
            fmt::format("{}, {} {}", counted(matches.tracks.size(), "track"), withThousands(matches.vertices.size()),
                        matches.vertices.size() == 1 ? "vertex" : "vertices"));
  for (u32 source = 0; source < sourceCount; ++source) {
    if (bySource.at(source) == 0) continue;
    printLine("", fmt::format("{} {}", withThousands(bySource.at(source)), nameOf(static_cast<TrackSource>(source))));
  }
}

}  // namespace driftline
