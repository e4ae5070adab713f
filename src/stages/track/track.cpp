#include "stages/track/track.hpp"

#include "compute/algorithms.hpp"
#include "event/padded_column.hpp"
#include "portable/groups.hpp"
#include "stages/track/claim_kernels.hpp"
#include "stages/track/rounds.hpp"

namespace driftline {
namespace {

/// Cells of the free grid are this power of two longer, as they hold fewer hits.
constexpr u32 freeCellWidening = 2;

Candidates concatenate(Queue& queue, const std::vector<Candidates>& parts) {
  u32 lists = 0;
  u32 hits = 0;
  for (const Candidates& part : parts) {
    lists += part.lists.size();
    hits += part.lists.hits.size();
  }
  Candidates all{.lists = {.offset = queue.allocateFilled<u32>(lists + 1, 0), .hits = queue.allocate<u32>(hits)},
                 .estimates = queue.allocate<TrackEstimate>(lists)};
  lists = hits = 0;
  for (const Candidates& part : parts) {
    const u32 count = part.lists.size();
    queue.run(count + 1, AppendOffsets{part.lists.offset, hits, all.lists.offset.span().slice(lists, count + 1)});
    queue.copy(part.lists.hits.view(), all.lists.hits.span().slice(hits, part.lists.hits.size()));
    queue.copy(part.estimates.view(), all.estimates.span().slice(lists, count));
    lists += count;
    hits += part.lists.hits.size();
  }
  return all;
}

/// What the rounds share.
class Search {
 public:
  Search(Queue& queue, const DeviceConditions& conditions, const GriddedHits& hits, const TrackSettings& settings,
         f32 nominalMomentum)
      : queue_(queue),
        conditions_(conditions.view()),
        settings_(settings),
        nominalMomentum_(nominalMomentum),
        slotsPerSeed_(conditions.tables().rowsOnTrack),
        grid_(hits.grid),
        marks_(hits.marks),
        claims_(queue.allocate<u32>(hits.time.size())),
        fates_(queue.allocateFilled<u32>(fateCount, 0)) {}

  std::vector<u32> fates() { return queue_.download(fates_); }

  void run(const Round& round, std::vector<Candidates>& found) {
    const Buffer<Seed> seeds = findSeeds(round);

    constexpr u32 batch = 1U << seedBatchBits;
    for (u32 first = 0; first < seeds.size(); first += batch) {
      found.push_back(follow(seeds.span().slice(first, min(batch, seeds.size() - first)), round.minHits));
    }
  }

 private:
  Buffer<Seed> findSeeds(const Round& round) {
    const auto layers = queue_.share(round.layers);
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
        .layers = layers};

    const auto links = queue_.allocate<HitLinks>(count);
    queue_.run(count, LinkHits{conditions_, hits, round.maxSlopeAlongRow, round.maxSlopeAlongDrift,
                               settings_.maxLinkChi2, links});
    const auto isStart = queue_.allocate<u8>(count);
    queue_.run(count, MarkChainStarts{.links = links, .minLinks = round.minLinks, .starts = isStart});
    const auto starts = compact(queue_, isStart.view());
    auto seeds = queue_.allocate<Seed>(starts.size());
    queue_.run(starts.size(), FitSeeds{conditions_, hits, links, starts, seeds});
    return seeds;
  }

  Candidates follow(Span<Seed> seeds, u32 minHits) {
    const u32 count = seeds.size();
    const auto followed = queue_.allocate<Trail>(count);
    const auto slots = queue_.allocate<u32>(std::size_t{count} * slotsPerSeed_);
    queue_.run(count, FollowSeeds{conditions_, grid_, marks_.bytes(), settings_, nominalMomentum_, slotsPerSeed_, seeds,
                                  followed, slots});

    const Trails trails{followed, slots, slotsPerSeed_, minHits};
    const auto wins = queue_.allocate<u8>(count);
    queue_.fill(claims_, 0);
    queue_.run(count, ClaimHits{trails, claims_});
    queue_.run(count, JudgeTrails{trails, claims_, marks_.bytes(), settings_.minOwnShare, wins, fates_});

    const auto winners = compact(queue_, wins.view());
    Candidates kept;
    kept.lists.offset = queue_.allocate<u32>(winners.size() + 1);
    queue_.run(winners.size() + 1, CountWinnersHits{trails, winners, kept.lists.offset});
    kept.lists.hits = queue_.allocate<u32>(exclusiveScan(queue_, kept.lists.offset.span()));
    kept.estimates = queue_.allocate<TrackEstimate>(winners.size());
    queue_.run(winners.size(), KeepWinners{conditions_, trails, seeds, winners, kept.lists.offset, kept.lists.hits,
                                           kept.estimates, marks_});

    return kept;
  }

  Queue& queue_;
  const Conditions& conditions_;
  const TrackSettings& settings_;
  f32 nominalMomentum_;
  u32 slotsPerSeed_;
  HitGrid grid_;
  HitMarks marks_;
  Buffer<u32> claims_, fates_;
};

}  // namespace

std::vector<Setting> describe(TrackSettings& s) {
  return {
      {"track.max_slope_along_row", &s.maxSlopeAlongRow, 0.1, 10, "", "steepest seed, along the rows over across them"},
      {"track.max_slope_along_drift", &s.maxSlopeAlongDrift, 0.1, 20, "",
       "steepest seed, along the drift over across the rows"},
      {"track.max_link_chi2", &s.maxLinkChi2, 1, 1000, "", "how far from a line three hits of a seed may lie"},
      {"track.max_hit_chi2", &s.maxHitChi2, 1, 1000, "", "how far from the prediction a hit may lie"},
      {"track.max_road", &s.maxRoad, 0.01, 50, "cm", "greatest half width of the search for a hit"},
      {"track.min_cosine", &s.minCosine, 0.05, 1, "", "following ends where a track runs closer to along the rows"},
      {"track.process_noise", &s.processNoise, 0.1, 100, "",
       "scattering and energy loss allowed for, in units of a pion's"},
      {"track.patience", &s.patience, 1, 200, "hits",
       "how far the score may fall before following ends; an empty row costs 0.7"},
      {"track.min_row_share", &s.minRowShare, 0, 1, "",
       "share of all rows on which a segment needs hits; never fewer than 6"},
      {"track.min_own_share", &s.minOwnShare, 0.51, 1, "", "share of its hits that no better segment may have"},
  };
}

Candidates findSegments(Queue& queue, const DeviceConditions& conditions, const GriddedHits& hits,
                        const TrackSettings& settings, f32 nominalMomentum, Counts& counts) {
  std::vector<Candidates> found;
  Search search(queue, conditions, hits, settings, nominalMomentum);
  if (!hits.time.empty()) {
    for (const Round& round : planRounds(conditions.tables(), settings)) search.run(round, found);
  }
  const std::vector<u32> fates = search.fates();
  addCount(counts, "seeds", u64{fates[fateTooShort]} + fates[fateOutbid] + fates[fateKept]);
  addCount(counts, "seeds_with_too_few_hits", fates[fateTooShort]);
  addCount(counts, "seeds_whose_hits_went_to_others", fates[fateOutbid]);
  addCount(counts, "segments", fates[fateKept]);
  return concatenate(queue, found);
}

}  // namespace driftline
