#include "stages/sweep/sweep.hpp"

#include "compute/algorithms.hpp"
#include "event/counted_lists.hpp"
#include "stages/sweep/splice_kernels.hpp"
#include "stages/sweep/start_kernels.hpp"
#include "stages/sweep/sweep_kernel.hpp"

namespace driftline {

std::vector<Setting> describe(SweepSettings& s) {
  return {
      {"sweep.min_sine", &s.minSine, 0, 2, "",
       "sine of the angle to the rows' normal from which a track's end is swept"},
      {"sweep.max_chi2", &s.maxChi2, 0, 1000, "", "how far from the track a swept-up cluster may lie"},
  };
}

HitLists sweepSteepEnds(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                        const GriddedHits& hits, const Candidates& fitted, const SweepSettings& settings,
                        f32 nominalMomentum, Counts& counts) {
  const u32 tracks = fitted.lists.size();
  const SweepInput input{conditions.view(),   ordered.clusters, hits.grid, hits.marks.bytes(),
                         fitted.lists.view(), fitted.estimates, settings,  nominalMomentum};
  const auto isSteep = queue.allocate<u8>(2 * std::size_t{tracks});
  queue.run(isSteep.size(), MarkSteepEnds{input, isSteep});
  const auto ends = compact(queue, isSteep.view());

  const auto starts = queue.allocate<SweepStart<f32>>(ends.size());
  queue.run(ends.size(), StartSweeps{input, ends, starts});

  const auto slots = queue.allocate<u32>(std::size_t{ends.size()} * slotsPerSweep);
  const auto results = queue.allocate<SweepResult>(ends.size());
  const auto sweepOfEnd = queue.allocateFilled<u32>(isSteep.size(), 0xFF);
  queue.run(ends.size(), SweepEnds{input, ends, starts, slots, results, sweepOfEnd});

  const auto claims = queue.allocateFilled<u32>(ordered.clusters.size(), 0xFF);
  queue.run(ends.size(), ClaimSweptHits{input.marks, slots, results, claims});
  queue.run(ends.size(), DropLostHits{claims, slots, results});

  const SweptLists swept{fitted.lists.view(), slots, results, sweepOfEnd};
  HitLists lists = countedLists(queue, tracks, CountSweptHits{swept});
  queue.run(tracks, ListSweptHits{swept, lists.offset, lists.hits});
  addCount(counts, "hits_swept_up", lists.hits.size() - fitted.lists.hits.size());
  return lists;
}

}  // namespace driftline
