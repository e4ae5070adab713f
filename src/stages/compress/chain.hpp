// Every cluster is coded as part of exactly one *chain*: a head, and any number of followers in rising canonical order
// within one module. Chains are coded in the canonical order of their heads.
#pragma once

#include "portable/types.hpp"

namespace driftline {

constexpr u32 singleChain = 0;  ///< a head alone
constexpr u32 columnChain = 1;  ///< along the drift within one row: where a tight spiral keeps returning
constexpr u32 curlChain = 2;    ///< across rows, found among the clusters that no track has
constexpr u32 trackChain = 3;   ///< across rows, along a track
constexpr u32 chainKinds = 4;

/// A follower is at most this many rows after the cluster before it.
constexpr u32 maxRowStep = 15;

// A *link* is a cluster's role above the index of its successor, or `noSuccessor`. The coding order holds each
// cluster's role above its own index. Roles are never 0, so no link looks like the number of a track.
constexpr u32 indexBits = 29;
constexpr u32 noSuccessor = (1U << indexBits) - 1;
constexpr u32 followerRole = 1;
constexpr u32 rejectedRole = 2;
constexpr u32 firstHeadRole = 4;  ///< plus the kind of chain
constexpr u32 looseLink = firstHeadRole << indexBits | noSuccessor;
constexpr u32 rejectedLink = rejectedRole << indexBits | noSuccessor;

DL_FN u32 withRole(u32 role, u32 index) { return role << indexBits | index; }

template <class U>
DL_FN U roleOf(U link) {
  return link >> indexBits;
}

template <class U>
DL_FN U indexOf(U link) {
  return link & noSuccessor;
}

}  // namespace driftline
