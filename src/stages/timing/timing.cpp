#include "stages/timing/timing.hpp"

#include "compute/algorithms.hpp"
#include "stages/timing/collision_kernels.hpp"

namespace driftline {
namespace {

/// About the spread of one collision's votes; cm.
constexpr f32 voteBinLength = 0.5F;

}  // namespace

std::vector<Setting> describe(TimingSettings& s) {
  return {
      {"timing.vertex_spread", &s.vertexSpread, 0.01, 200, "cm", "sigma of the collisions' z"},
      {"timing.max_impact", &s.maxImpact, 0, 1000, "cm",
       "a track that passes the z axis further off is not from the beam"},
      {"timing.min_tracks", &s.minTracks, 1, 1e6, "", "tracks on each side that make a collision"},
  };
}

void guessTimes(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                const TimingSettings& settings, f32 nominalMomentum, Candidates& candidates) {
  const BeamFinder finder{conditions.view(), ordered.clusters, candidates.lists.view(), settings, nominalMomentum};
  queue.run(candidates.lists.size(), GuessTimes{finder, candidates.estimates});
}

Buffer<Collision> findCollisions(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                                 const TimingSettings& settings, f32 nominalMomentum, Candidates& candidates) {
  if (conditions.view().continuous == 0) return {};
  const Geometry& geometry = conditions.view().geometry;
  const BeamFinder finder{conditions.view(), ordered.clusters, candidates.lists.view(), settings, nominalMomentum};
  const u32 count = candidates.lists.size();
  const auto votes = queue.allocate<u64>(count);
  const auto voters = queue.allocate<u32>(count);
  queue.run(count, CastVotes{finder, candidates.estimates, votes, voters});
  sortByKey(queue, votes.span(), voters.span(), voteTimeBits + 2);

  const Ballot ballot{votes, static_cast<u64>(clamp(ticksOf(geometry, voteBinLength), 1, 1 << 20))};
  const auto isPeak = queue.allocate<u8>(count);
  queue.run(count, MarkPeaks{ballot, settings.minTracks, isPeak});
  const auto peakVotes = compact(queue, isPeak.view());
  const u32 peakCount = peakVotes.size();
  const auto peaks = queue.allocate<u64>(peakCount);
  const auto sizes = queue.allocate<u32>(peakCount);
  queue.run(peakCount, MeasurePeaks{ballot, peakVotes, peaks, sizes});

  const auto partners = queue.allocate<u32>(peakCount);
  const auto isCollision = queue.allocate<u8>(peakCount);
  queue.run(peakCount, PairPeaks{geometry, peaks, sizes, settings.vertexSpread, partners});
  queue.run(peakCount, MarkCollisions{partners, isCollision});
  const auto firstPeaks = compact(queue, isCollision.view());
  const auto collisionOfPeak = queue.allocateFilled<u32>(peakCount, 0xFF);
  auto collisions = queue.allocate<Collision>(firstPeaks.size());
  queue.run(collisions.size(),
            ListCollisions{conditions.view(), peaks, sizes, partners, firstPeaks, collisionOfPeak, collisions});
  const auto sums = queue.allocateFilled<VertexSums>(collisions.size(), 0);
  queue.run(count, AssignCollisions{finder, peaks, sizes, collisionOfPeak, collisions, candidates.estimates, sums});
  queue.run(collisions.size(), PlaceCollisions{sums, collisions});
  return collisions;
}

}  // namespace driftline
