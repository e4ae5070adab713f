// Loose clusters that lie beside a chained one in its row become its satellites.
#pragma once

#include "portable/relaxed.hpp"
#include "stages/compress/chain.hpp"
#include "stages/compress/vicinity.hpp"

namespace driftline {

struct ChooseParents {
  Span<const u32> loose;
  RowSearch search;
  Span<const u32> links;
  Span<i8> toParent;  ///< in canonical order; 0 for none
  Span<u8> isParent;

  DL_FN void operator()(u32 item) const {
    const u32 at = loose[item];
    if (links[at] != looseLink) return;
    u32 parent = at;
    u32 least = noIndex;
    u32 nearestLoose = 200'000;
    search.visitNear(search.clusters[at], at, 5 * unitsPerPad, [&](u32 other, u32 squareDistance) DL_LAMBDA {
      const u32 link = links[other];
      nearestLoose = min(nearestLoose, link == looseLink && other != at ? squareDistance : noIndex);
      const u32 asParent = link == looseLink || link == rejectedLink ? noIndex : squareDistance;
      parent = asParent < least ? other : parent;
      least = min(least, asParent);
    });
    // Among other loose clusters, as in a spiral, a single is cheap, and must be nearer to gain.
    if (least > 15'000 + nearestLoose / 4) return;
    toParent[at] = static_cast<i8>(parent - at);
    storeRelaxed(isParent, parent, 1);
  }
};

/// Puts a parent's satellites, in canonical order, between it and its successor.
struct InsertSatellites {
  Span<const u32> parents;
  Span<const i8> toParent;
  Span<u32> links;

  DL_FN void operator()(u32 item) const {
    const u32 parent = parents[item];
    u32 next = indexOf(links[parent]);
    for (i32 step = asSigned(mostScanned); step >= -asSigned(mostScanned); --step) {
      const u32 other = parent + asUnsigned(step);
      if (other >= links.size() || toParent[other] != -step || step == 0) continue;
      links[other] = withRole(followerRole, next);
      next = other;
    }
    links[parent] = withRole(roleOf(links[parent]), next);
  }
};

}  // namespace driftline
