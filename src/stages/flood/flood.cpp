#include "stages/flood/flood.hpp"

#include "event/crowding.hpp"
#include "event/floods.hpp"
#include "stages/flood/flood_kernel.hpp"

namespace driftline {
namespace {

/// Enough that chance moves a run's density by only a few per cent.
constexpr u32 clustersPerPadInRun = 8;

}  // namespace

std::vector<Setting> describe(FloodSettings& s) {
  return {
      {"flood.clusters_per_cell", &s.clustersPerCell, 0.01, 1000, "",
       "where a row has more clusters for each pad and time bin, they are archived but not tracked; 1000: nowhere"}};
}

void hideFloods(Queue& queue, const Frame& frame, const OrderedClusters& ordered, const GriddedHits& hits,
                const FloodSettings& settings, std::vector<Flood>& floods) {
  const u32 count = ordered.clusters.size();
  if (count == 0) return;
  const std::vector<Flood> found = findCrowds(queue, frame, hits.grid.time.slice(0, count), ordered.rowStart,
                                              {clustersPerPadInRun, settings.clustersPerCell, unitsPerTimeBin});
  floods.insert(floods.end(), found.begin(), found.end());
  if (floods.empty()) return;
  mergeFloods(floods);
  const auto onDevice = queue.upload(floods);
  const Span<u8> marks = hits.marks.writableBytes();
  queue.run(onDevice.size(), HideFloodedHits{hits.grid.time, ordered.rowStart, onDevice, hits.u, marks});
  queue.download(onDevice, floods);
}

}  // namespace driftline
