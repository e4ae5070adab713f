// What both searches share: trails compete for their hits, and the winners become segments.
#pragma once

#include <vector>

#include "event/device_conditions.hpp"
#include "event/device_frame.hpp"
#include "stages/track/claim_kernels.hpp"
#include "support/counts.hpp"

namespace driftline {

class Contest {
 public:
  static constexpr u32 mostSeeds = 1U << seedBatchBits;

  Contest(Queue& queue, const Conditions& conditions, const GriddedHits& hits, f32 minOwnShare);

  /// Marks the winners' hits as taken. `seeds` are the trails' inner ends, at most mostSeeds.
  void judge(const Trails& trails, Span<const Seed> seeds);

  /// All winners so far.
  Candidates segments(Counts& counts);

 private:
  Queue& queue_;
  const Conditions& conditions_;
  HitMarks marks_;
  f32 minOwnShare_;
  Buffer<u32> claims_, fates_;
  std::vector<Candidates> found_;
};

}  // namespace driftline
