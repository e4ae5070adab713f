// Tracks to chains, and chains to the coding order.
#pragma once

#include "event/cluster.hpp"
#include "portable/atomics.hpp"
#include "portable/lanes.hpp"
#include "portable/relaxed.hpp"
#include "stages/compress/chain.hpp"
#include "stages/compress/row_geometry.hpp"

namespace driftline {

struct ClearLinks {
  Span<u32> links;

  DL_FN void operator()(u32 cluster) const { links[cluster] = looseLink; }
};

/// How far along a list its clusters are fetched early.
constexpr u32 hitsAhead = 24;

/// HitLists for kernels.
struct ListView {
  Span<const u32> offset;
  Span<const u32> hits;
};

/// A shared cluster goes to the first of its tracks, whose number stands in for its link.
struct ClaimClusters {
  ListView lists;
  Span<u32> links;

  DL_FN void operator()(u32 track) const {
    for (u32 at = lists.offset[track]; at < lists.offset[track + 1]; ++at) {
      prefetch(links, lists.hits[min(at + hitsAhead, lists.hits.size() - 1)]);
      const u32 hit = lists.hits[at];
      if (loadRelaxed(links, hit) != rejectedLink) minGlobal(&links[hit], track);
    }
  }
};

/// Cuts a track into runs of rising rows within one module. Only a cluster's owner writes its link, and neither value
/// that another track may see there is that track's number.
struct LinkTracks {
  ListView lists;
  Span<const Cluster> clusters;
  Span<const CodecRow> rows;
  Span<u32> links;
  Span<u8> hasGapAfter;

  DL_FN void operator()(u32 track) const {
    Run run;
    u32 strongest = noIndex;
    Cluster held{};
    for (u32 at = lists.offset[track]; at < lists.offset[track + 1]; ++at) {
      const u32 later = lists.hits[min(at + hitsAhead, lists.hits.size() - 1)];
      prefetch(links, later);
      prefetch(clusters, later);
      const u32 hit = lists.hits[at];
      if (loadRelaxed(links, hit) != track) continue;
      storeRelaxed(links, hit, looseLink);
      const Cluster cluster = clusters[hit];
      const bool isNewRow =
          strongest == noIndex || cluster.row > held.row || rows[cluster.row].module != rows[held.row].module;
      if (isNewRow && strongest != noIndex) extend(run, strongest, held.row);
      // Of the fragments in one row, the others are left to become satellites.
      if (isNewRow || (cluster.row == held.row && cluster.qTot > held.qTot)) {
        strongest = hit;
        held = cluster;
      }
    }
    if (strongest != noIndex) extend(run, strongest, held.row);
  }

 private:
  struct Run {
    u32 last = noIndex;
    u32 row = 0;
    u32 role = 0;
  };

  DL_FN void extend(Run& run, u32 hit, u32 row) const {
    const bool follows = run.last != noIndex && row - run.row - 1 < min(15U, u32{rows[run.row].rowsAfter});
    if (follows) {
      storeRelaxed(links, run.last, withRole(run.role, hit));
      storeRelaxed(links, hit, withRole(followerRole, noSuccessor));
      if (row - run.row > 1) hasGapAfter[run.last] = 1;
    }
    run = {hit, row, follows ? followerRole : firstHeadRole + trackChain};
  }
};

struct MarkHeads {
  Span<const u32> links;
  Span<u8> isHead;

  DL_FN void operator()(u32 cluster) const { isHead[cluster] = roleOf(links[cluster]) >= firstHeadRole ? 1 : 0; }
};

struct MeasureChains {
  Span<const u32> heads;
  Span<const u32> links;
  Span<u32> lengths;

  DL_FN void operator()(u32 chain) const {
    u32 length = 0;
    for (u32 at = heads[chain]; at != noSuccessor; at = indexOf(links[at])) ++length;
    lengths[chain] = length;
  }
};

struct ListChains {
  Span<const u32> heads;
  Span<const u32> links;
  Span<const u32> offsets;
  Span<u32> order;

  DL_FN void operator()(u32 chain) const {
    u32 place = offsets[chain];
    for (u32 at = heads[chain]; at != noSuccessor; at = indexOf(links[at])) {
      order[place++] = withRole(roleOf(links[at]), at);
    }
  }
};

}  // namespace driftline
