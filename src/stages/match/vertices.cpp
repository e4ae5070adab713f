#include "stages/match/vertices.hpp"

#include <array>

#include "compute/algorithms.hpp"
#include "stages/match/flight_kernels.hpp"
#include "stages/match/vertex_seed_kernels.hpp"

namespace driftline {
namespace {

Buffer<Vertex> seedVertices(Queue& queue, const Surroundings& around, const VertexGrid& grid, u32 minTracks,
                            Span<BeamPoint> points) {
  const u32 count = points.size();
  const auto keys = queue.allocate<u64>(count);
  const auto order = queue.allocate<u32>(count);
  queue.run(count, PlaceAtBeam{grid, points, keys, order});
  sortByKey(queue, keys.span(), order.span(), VertexGrid::zBits + VertexGrid::timeBits + 1);
  const auto isFirst = queue.allocate<u8>(count + 1);
  queue.run(count + 1, MarkBeamCells{keys, isFirst});
  const auto cellStart = compact(queue, isFirst.view());

  const BeamCells cells{keys, cellStart};
  const u32 cellCount = cellStart.size() - 1;
  const auto weights = queue.allocate<u32>(cellCount);
  const auto isSeed = queue.allocate<u8>(cellCount);
  queue.run(cellCount, WeighBeamCells{cells, weights});
  queue.run(cellCount, MarkVertexSeeds{cells, weights, minTracks, isSeed});
  const auto seedCells = compact(queue, isSeed.view());

  auto seeds = queue.allocate<Vertex>(seedCells.size());
  const auto seedKeys = queue.allocate<u64>(seeds.size());
  queue.run(seeds.size(), SeedVertices{cells, weights, seedCells, order, points, seeds, seedKeys});
  queue.run(count, AssignVertices{around, grid, seeds, seedKeys, points});
  return seeds;
}

}  // namespace

Buffer<Vertex> findVertices(Queue& queue, const Surroundings& around, bool continuous, f32 cellZ, u32 minTracks,
                            Span<BeamPoint> points) {
  const VertexGrid grid{instantsPerBin, around.medium.binLength, cellZ};
  auto vertices = seedVertices(queue, around, grid, minTracks, points);

  constexpr std::array slacks{2.F, 0.5F, 0.1F, 0.01F};  // in cells
  const u32 count = vertices.size();
  const auto sums = queue.allocateFilled<VertexFitSums>(count * (slacks.size() + 1), 0);
  u32 first = 0;
  for (const f32 slack : slacks) {
    queue.run(points.size(), SumVertices{around, points, vertices, sums.view().slice(first, count), slack * grid.cellZ,
                                         slack * grid.cellTime, sums.span().slice(first + count, count)});
    first += count;
  }
  queue.run(count, SolveVertices{around, sums.view().slice(first, count), continuous ? 1U : 0U, vertices});
  return vertices;
}

void timeFlights(Queue& queue, const Surroundings& around, bool continuous, Span<const BeamPoint> points,
                 Span<const Flight> flights, Span<Vertex> vertices, Span<GlobalTrack> tracks) {
  const StartTimes starts{around, points, flights, vertices};
  if (!continuous) return queue.run(tracks.size(), TimeFlights{starts, {}, {}, 0, tracks});

  constexpr std::array slacks{1000.F, 100.F, 20.F, 6.F, 2.F, 0.F};  // cm of light
  const u32 count = vertices.size();
  const auto sums = queue.allocateFilled<WeightedMean>(count * (slacks.size() + 1), 0);
  const auto votes = queue.allocate<StartVote>(tracks.size());
  u32 first = 0;
  for (const f32 slack : slacks) {
    queue.run(tracks.size(), SumStartTimes{starts, sums.view().slice(first, count), slack,
                                           sums.span().slice(first + count, count), votes});
    first += count;
  }
  queue.run(tracks.size(), TimeFlights{starts, sums.view().slice(first, count), votes, 1, tracks});
  queue.run(count, RetimeVertices{starts, sums.view().slice(first, count), vertices});
  queue.run(tracks.size(), AdoptVertexTimes{vertices, tracks});
}

}  // namespace driftline
