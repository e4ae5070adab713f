#pragma once

#include "portable/types.hpp"

namespace driftline {

/// A track's state on the plane at `x` of the global frame turned by `alpha`.
struct PlaneState {
  f32 alpha, x;
  f32 y, z, sinPhi, tanLambda, qOverPt;
  f32 covariance[15];  ///< lower triangle of those five, row by row
};

/// A particle that curls back is one track for each half turn, or *leg*.
struct Track {
  PlaneState inner;  ///< at the innermost cluster, pointing outwards
  f32 t0;            ///< time bins
  f32 chi2;
  f32 dedx;
  u32 leg;  ///< 0 unless an earlier leg of the same particle was found
};

struct Collision {
  i64 ticks;   ///< its t0, in the unit of a cluster's time
  f32 z;       ///< of its vertex
  u32 tracks;  ///< that it was found from
};

}  // namespace driftline
