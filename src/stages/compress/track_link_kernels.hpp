// Tracks to chains, and chains to the coding order.
#pragma once

#include "event/cluster.hpp"
#include "portable/atomics.hpp"
#include "portable/scalar.hpp"
#include "portable/span.hpp"
#include "stages/compress/chain.hpp"
#include "stages/compress/row_geometry.hpp"

namespace driftline {

struct ClearLinks {
  Span<u32> links;

  DL_FN void operator()(u32 cluster) const { links[cluster] = looseLink; }
};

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
      u32& link = links[lists.hits[at]];
      if (link != rejectedLink) minGlobal(&link, track);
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
    u32 last = noIndex;
    u32 lastRow = 0;
    u32 lastRole = 0;
    for (u32 at = lists.offset[track]; at < lists.offset[track + 1]; ++at) {
      const u32 hit = lists.hits[at];
      if (links[hit] != track) continue;
      const u32 row = clusters[hit].row;
      const bool inModule = last != noIndex && rows[row].module == rows[lastRow].module;
      const bool follows = inModule && row > lastRow && row - lastRow <= maxRowStep;
      links[hit] = follows ? withRole(followerRole, noSuccessor) : looseLink;
      // Fragments in rows that the track has passed are left to become satellites.
      if (inModule && row <= lastRow) continue;
      if (follows) links[last] = withRole(lastRole, hit);
      if (follows && row - lastRow > 1) hasGapAfter[last] = 1;
      last = hit;
      lastRow = row;
      lastRole = follows ? followerRole : firstHeadRole + trackChain;
    }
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
