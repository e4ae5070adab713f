// Which clusters `--reject` removes. Each cluster gets the highest verdict that applies to it.
#pragma once

#include "event/track.hpp"
#include "stages/compress/track_link_kernels.hpp"
#include "stages/compress/vicinity.hpp"

namespace driftline {

constexpr u8 unattachedVerdict = 0;
constexpr u8 besideUnwantedVerdict = 1;
constexpr u8 besideWantedVerdict = 2;
constexpr u8 onUnwantedVerdict = 3;
constexpr u8 onWantedVerdict = 4;

/// A secondary that is born among the rows has a short first leg, and is best measured on its second.
DL_FN bool outgrowsPreviousLeg(u32 hits, u32 previousHits) { return 3 * hits > 4 * previousHits; }

/// Gives one verdict to the tracks that it concerns. All writers write the same, so launches go by rising verdict.
struct MarkVerdicts {
  HitListsView lists;
  Span<const Track> tracks;
  RowSearch search;
  f32 largestQOverPt;
  u32 reach;
  u8 verdict;
  Span<u8> verdicts;

  DL_FN void operator()(u32 track) const {
    if (isWanted(track) != (verdict == besideWantedVerdict || verdict == onWantedVerdict)) return;
    for (u32 at = lists.offset[track]; at < lists.offset[track + 1]; ++at) {
      const u32 hit = lists.hits[at];
      if (verdict >= onUnwantedVerdict) {
        storeRelaxed(verdicts, hit, verdict);
        continue;
      }
      markRound(hit, search.clusters[hit]);
      if (at > lists.offset[track]) markGap(search.clusters[lists.hits[at - 1]], search.clusters[hit]);
    }
  }

 private:
  DL_FN u32 lengthOf(u32 track) const { return lists.offset[track + 1] - lists.offset[track]; }

  DL_FN bool isWanted(u32 index) const {
    const Track& track = tracks[index];
    if ((track.status & statusNoMomentum) == 0 && abs(track.inner.qOverPt) > largestQOverPt) return false;
    return track.leg == 0 ||
           (track.previousLeg >= 0 && outgrowsPreviousLeg(lengthOf(index), lengthOf(asUnsigned(track.previousLeg))));
  }

  DL_FN void markRound(u32 start, Cluster place) const {
    search.visitNear(place, start, reach,
                     [&](u32 other, u32 /*squareDistance*/) DL_LAMBDA { storeRelaxed(verdicts, other, verdict); });
  }

  /// The rows that a track skips may hold what its fit left out.
  DL_FN void markGap(Cluster from, Cluster to) const {
    if (asUnsigned(to.row - from.row) > maxRowStep || search.rows[from.row].module != search.rows[to.row].module)
      return;
    for (u32 row = from.row + 1U; row < to.row; ++row) {
      const Cluster place = search.between(from, to, row);
      markRound(search.find(place), place);
    }
  }
};

/// Adds to the counts of those removed with tracks, and of unattached ones.
struct ApplyVerdicts {
  static constexpr u32 run = 64;

  Span<const u8> verdicts;
  bool keepUnattached;
  Span<u32> links;
  Span<u32> removed;

  DL_FN void operator()(u32 item) const {
    u32 withTracks = 0;
    u32 unattached = 0;
    for (u32 at = item * run; at < min((item + 1) * run, links.size()); ++at) {
      const bool isUnwanted = verdicts[at] == besideUnwantedVerdict || verdicts[at] == onUnwantedVerdict;
      const bool isStray = verdicts[at] == unattachedVerdict && !keepUnattached;
      withTracks += isUnwanted ? 1 : 0;
      unattached += isStray ? 1 : 0;
      links[at] = isUnwanted || isStray ? rejectedLink : looseLink;
    }
    addGlobal(&removed[0], withTracks);
    addGlobal(&removed[1], unattached);
  }
};

}  // namespace driftline
