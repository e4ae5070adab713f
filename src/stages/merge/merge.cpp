#include "stages/merge/merge.hpp"

#include "compute/algorithms.hpp"
#include "event/counted_lists.hpp"
#include "stages/merge/leg_kernels.hpp"
#include "stages/merge/merge_kernels.hpp"

namespace driftline {
namespace {

Columns columnsOf(f32 reach, f32 width) {
  const f32 perSide = clamp(2 * reach / width, 1.F, 128.F);
  return {.reach = reach, .perCm = perSide / (2 * reach), .perSide = static_cast<u32>(perSide) + 1};
}

/// Sorts keys and their ends, and returns where each column starts.
Buffer<u32> sortEnds(Queue& queue, const Columns& columns, Span<u64> keys, Span<u32> ends) {
  sortByKey(queue, keys, ends, 32 + bitWidth(columns.count()));
  auto columnStart = queue.allocate<u32>(columns.count() + 1);
  queue.run(columnStart.size(), FindColumnStarts{keys, columnStart});
  return columnStart;
}

}  // namespace

std::vector<Setting> describe(MergeSettings& s) {
  return {
      {"merge.max_chi2", &s.maxChi2, 0, 1e4, "", "how far two segments of one track may disagree"},
      {"merge.max_gap_share", &s.maxGapShare, 0.01, 1, "",
       "longest gap between them, as a share of a barrel's depth of rows, or of another pad plane's diagonal"},
      {"merge.max_leg_chi2", &s.maxLegChi2, 0, 1e4, "", "how far two legs of a curling particle may disagree"},
  };
}

Candidates mergeSegments(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                         const Candidates& segments, const MergeSettings& settings, std::optional<f32> misalignment,
                         Counts& counts) {
  const GeometryTables& tables = conditions.tables();
  const Geometry& geometry = conditions.view().geometry;
  const u32 count = segments.lists.size();
  const u32 inSpace = misalignment ? 1 : 0;
  const f32 size = misalignment ? tables.bounds.diagonal() : tables.outerDepth - tables.innerDepth;
  const Joiner joiner{conditions.view(), settings.maxGapShare * max(size, 1.F), inSpace, misalignment.value_or(0)};

  const Columns columns = columnsOf(tables.reach, 0.6F * joiner.maxGap);

  const auto ends = queue.allocate<TrackEnds>(count);
  const auto keys = queue.allocate<u64>(count);
  const auto order = queue.allocate<u32>(count);
  queue.run(count, KeyInnerEnds{geometry, ordered.clusters, segments.lists.view(), segments.estimates, columns, ends,
                                keys, order});
  const auto columnStart = sortEnds(queue, columns, keys, order);
  const auto sketches = queue.allocate<EndSketch>(count);
  queue.run(count, SketchInnerEnds{segments.estimates, order, sketches});

  const auto bestOutwards = queue.allocate<u64>(count);
  const auto bestInwards = queue.allocateFilled<u64>(count, 0xFF);
  queue.run(count, OfferJoins{joiner,
                              segments.estimates,
                              ends,
                              {columns, keys, columnStart},
                              sketches,
                              settings.maxChi2,
                              tables.outerDepth,
                              bestOutwards,
                              bestInwards});
  const auto next = queue.allocate<u32>(count);
  const auto isFirst = queue.allocate<u8>(count);
  queue.run(count, AcceptJoins{bestOutwards, bestInwards, next, isFirst});

  const auto firsts = compact(queue, isFirst.view());
  const Chains chains{geometry, ordered.clusters, segments.lists.view(), firsts, next, inSpace};
  Candidates merged;
  merged.lists = countedLists(queue, firsts.size(), CountChainHits{chains});
  merged.estimates = queue.allocate<TrackEstimate>(firsts.size());
  queue.run(firsts.size(), JoinHits{chains, merged.lists.offset, merged.lists.hits});
  queue.run(firsts.size(), JoinEstimates{joiner, firsts, next, segments.estimates, ends, merged.estimates});
  addCount(counts, "segments_joined", count - firsts.size());
  return merged;
}

void linkLegs(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
              const MergeSettings& settings, Candidates& fitted, Counts& counts) {
  const f32 reach = conditions.tables().reach;
  const u32 tracks = fitted.lists.size();
  const Columns columns = columnsOf(reach, reach / 24);
  const auto curls = queue.allocate<Curl>(2 * std::size_t{tracks});
  const auto keys = queue.allocate<u64>(curls.size());
  const auto ends = queue.allocate<u32>(curls.size());
  queue.run(curls.size(), KeyCurls{conditions.view(), ordered.clusters, fitted.lists.view(), fitted.estimates, columns,
                                   0.6F * reach, curls, keys, ends});
  const auto columnStart = sortEnds(queue, columns, keys, ends);

  const LegLinker linker{conditions.view(), fitted.estimates, curls};
  const auto sketches = queue.allocate<CurlSketch>(curls.size());
  const auto best = queue.allocateFilled<u64>(curls.size(), 0xFF);
  const auto places = queue.allocate<LegPlace>(tracks);
  const auto laterLegs = queue.allocateFilled<u32>(1, 0);
  queue.run(curls.size(), SketchCurls{curls, ends, sketches});
  queue.run(curls.size(), OfferLinks{linker, {columns, keys, columnStart}, ends, sketches, settings.maxLegChi2, best});
  queue.run(tracks, NumberLegs{linker, best, places});
  queue.run(tracks, ApplyLegs{conditions.view().geometry, curls, places, fitted.estimates, laterLegs});
  addCount(counts, "later_legs", queue.read(laterLegs, 0));
}

}  // namespace driftline
