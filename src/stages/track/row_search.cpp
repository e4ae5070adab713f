#include "stages/track/row_search.hpp"

#include "compute/algorithms.hpp"
#include "event/counted_lists.hpp"
#include "event/padded_column.hpp"
#include "portable/groups.hpp"
#include "stages/track/contest.hpp"
#include "stages/track/locality_kernels.hpp"
#include "stages/track/rounds.hpp"

namespace driftline {
namespace {

/// Cells of the free grid are this power of two longer, as they hold fewer hits.
constexpr u32 freeCellWidening = 2;

/// What the rounds share.
class RoundRunner {
 public:
  RoundRunner(Queue& queue, const SearchInput& input, Locality locality)
      : queue_(queue),
        input_(input),
        conditions_(input.conditions.view()),
        grid_(input.hits.grid),
        marks_(input.hits.marks),
        locality_(locality) {}

  void run(const Round& round, Contest& contest) {
    const Buffer<Seed> seeds = findSeeds(round);
    for (u32 first = 0; first < seeds.size(); first += Contest::mostSeeds) {
      follow(seeds.span().slice(first, min(Contest::mostSeeds, seeds.size() - first)), round.minHits, contest);
    }
  }

 private:
  Buffer<Seed> findSeeds(const Round& round) {
    const auto layers = queue_.share(round.layers.rows);
    const FreeCells cells{grid_, marks_.bytes(), layers, groupsOf(grid_.cellsPerRow, 1U << freeCellWidening),
                          freeCellWidening};
    const u32 cellCount = layers.size() * cells.cellsPerLayer;
    const auto cellStart = queue_.allocate<u32>(cellCount + 1);
    queue_.run(cellCount + 1, CountFreeHits{.cells = cells, .counts = cellStart});
    const u32 count = exclusiveScan(queue_, cellStart.span());
    const auto u = allocatePadded<f32>(queue_, count);
    const auto time = allocatePadded<u32>(queue_, count);
    const auto layer = queue_.allocate<u16>(count);
    queue_.run(cellCount, CopyFreeHits{cells, cellStart, u, time, layer});
    const FreeHits hits{
        .grid = {u, time, cellStart, cells.cellsPerLayer, grid_.firstTime, grid_.cellShift + freeCellWidening},
        .layer = layer,
        .rowOfLayer = layers};

    const auto isBetween = queue_.share(round.layers.isBetween);
    const auto gauges = queue_.allocate<TripletGauge<f32>>(layers.size());
    queue_.run(layers.size(), GaugeLayers{conditions_, layers, isBetween, round.maxSlopeAlongRow,
                                          round.maxSlopeAlongDrift, input_.tuning, gauges});
    const auto below = queue_.allocate<u32>(count + laneOverhang);
    const auto above = queue_.allocate<u32>(count + laneOverhang);
    const HitLinks links{below, above};
    queue_.run(count, LinkHits{hits, gauges, conditions_.geometry.cmPerTick, input_.settings.maxLinkChi2, links});
    const auto isStart = queue_.allocateFilled<u8>(count, 0);
    queue_.run(count, MarkChainStarts{.links = links, .minLinks = round.minLinks, .starts = isStart});
    const auto starts = compact(queue_, isStart.view());
    const auto keys = queue_.allocate<u32>(starts.size());
    queue_.run(starts.size(), KeyChainStarts{locality_, hits, starts, keys});
    sortByKey(queue_, keys.span(), starts, locality_.keyBits());
    auto seeds = queue_.allocate<Seed>(starts.size());
    queue_.run(starts.size(), FitSeeds{conditions_, hits, links, starts, input_.tuning, seeds});
    return seeds;
  }

  void follow(Span<Seed> seeds, u32 minHits, Contest& contest) {
    const u32 count = seeds.size();
    const u32 slotsPerSeed = input_.conditions.tables().rowsOnTrack;
    const auto trails = queue_.allocate<Trail>(count);
    const auto slots = queue_.allocate<u32>(std::size_t{count} * slotsPerSeed);
    queue_.run(count, FollowSeeds{conditions_, grid_, marks_.bytes(), input_.settings, input_.tuning,
                                  input_.nominalMomentum, slotsPerSeed, seeds, trails, slots});
    contest.judge({trails, slots, slotsPerSeed, minHits}, seeds);
  }

  Queue& queue_;
  const SearchInput& input_;
  const Conditions& conditions_;
  HitGrid grid_;
  HitMarks marks_;
  Locality locality_;
};

Candidates searchInRounds(Queue& queue, const SearchInput& input, Locality locality, Counts& counts) {
  Contest contest(queue, input.conditions.view(), input.hits, input.settings.minOwnShare);
  if (!input.hits.time.empty()) {
    RoundRunner search(queue, input, locality);
    for (const Round& round : planRounds(input.conditions.tables(), input.settings)) search.run(round, contest);
  }
  return contest.segments(counts);
}

}  // namespace

Candidates searchRows(Queue& queue, const SearchInput& input, Counts& counts) {
  const auto firstRow = queue.share(input.conditions.tables().firstRow);
  const Locality locality{firstRow};
  const Candidates found = searchInRounds(queue, input, locality, counts);

  const u32 count = found.lists.size();
  const auto keys = queue.allocate<u32>(count);
  const auto order = queue.allocate<u32>(count);
  queue.run(count, KeySegments{locality, input.ordered.clusters, found.lists.view(), keys, order});
  sortByKey(queue, keys.span(), order, locality.keyBits());
  Candidates ordered{countedLists(queue, count, CountOrderedHits{found.lists.view(), order}),
                     queue.allocate<TrackEstimate>(count)};
  queue.run(count, ReorderSegments{found.lists.view(), found.estimates, order, ordered.lists.offset, ordered.lists.hits,
                                   ordered.estimates});
  return ordered;
}

}  // namespace driftline
