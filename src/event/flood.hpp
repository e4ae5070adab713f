#pragma once

#include "portable/types.hpp"

namespace driftline {

/// A stretch of one row that is too crowded to track, as in a spark. Its clusters are archived, but on no track.
struct Flood {
  u32 row;                  ///< counts the rows of all modules, module by module
  u32 firstTime, lastTime;  ///< in the unit of a cluster's time; both belong to it
  u32 clusters;
  u32 event;  ///< an index into the frame's events, if it has any
};

}  // namespace driftline
