#include "stages/merge/merge.hpp"

#include "compute/algorithms.hpp"
#include "stages/merge/merge_kernels.hpp"

namespace driftline {
namespace {

constexpr f32 mostColumnsPerSide = 128;

}  // namespace

std::vector<Setting> describe(MergeSettings& s) {
  return {
      {"merge.max_chi2", &s.maxChi2, 0, 1e4, "", "how far two segments of one track may disagree"},
      {"merge.max_gap_share", &s.maxGapShare, 0.01, 1, "",
       "longest gap between them, as a share of the depth of all rows"},
  };
}

Candidates mergeSegments(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                         const Candidates& segments, const MergeSettings& settings, Counts& counts) {
  const GeometryTables& tables = conditions.tables();
  const Geometry& geometry = conditions.view().geometry;
  const u32 count = segments.lists.size();
  const Joiner joiner{conditions.view(), settings.maxGapShare * max(tables.outerDepth - tables.innerDepth, 1.F)};
  const f32 perSide = clamp(2 * tables.reach / (0.6F * joiner.maxGap), 1.F, mostColumnsPerSide);
  const Columns columns{
      .reach = tables.reach, .perCm = perSide / (2 * tables.reach), .perSide = static_cast<u32>(perSide) + 1};

  const auto ends = queue.allocate<TrackEnds>(count);
  const auto keys = queue.allocate<u64>(count);
  const auto order = queue.allocate<u32>(count);
  queue.run(count, KeyInnerEnds{geometry, ordered.clusters, segments.lists.view(), segments.estimates, columns, ends,
                                keys, order});
  sortByKey(queue, keys.span(), order.span(), 32 + bitWidth(columns.count()));
  const auto sketches = queue.allocate<EndSketch>(count);
  const auto columnStart = queue.allocate<u32>(columns.count() + 1);
  queue.run(count, SketchInnerEnds{segments.estimates, keys, order, sketches});
  queue.run(columnStart.size(), FindColumnStarts{keys, columnStart});

  const auto bestOutwards = queue.allocate<u64>(count);
  const auto bestInwards = queue.allocateFilled<u64>(count, 0xFF);
  queue.run(count, OfferJoins{joiner, segments.estimates, ends, columns, columnStart, sketches, settings.maxChi2,
                              bestOutwards, bestInwards});
  const auto next = queue.allocate<u32>(count);
  const auto isFirst = queue.allocate<u8>(count);
  queue.run(count, AcceptJoins{bestOutwards, bestInwards, next, isFirst});

  const auto firsts = compact(queue, isFirst.view());
  const Chains chains{geometry, ordered.clusters, segments.lists.view(), firsts, next};
  Candidates merged;
  merged.lists.offset = queue.allocate<u32>(firsts.size() + 1);
  queue.run(firsts.size() + 1, CountChainHits{chains, merged.lists.offset});
  merged.lists.hits = queue.allocate<u32>(exclusiveScan(queue, merged.lists.offset.span()));
  merged.estimates = queue.allocate<TrackEstimate>(firsts.size());
  queue.run(firsts.size(), JoinChains{chains, joiner, segments.estimates, ends, merged.lists.offset, merged.lists.hits,
                                      merged.estimates});
  addCount(counts, "segments_joined", count - firsts.size());
  return merged;
}

}  // namespace driftline
