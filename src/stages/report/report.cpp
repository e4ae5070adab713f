#include "stages/report/report.hpp"

#include "stages/report/report_kernel.hpp"

namespace driftline {

Buffer<Track> reportTracks(Queue& queue, const DeviceConditions& conditions, const OrderedClusters& ordered,
                           const Candidates& fitted, Span<const Ionisation> ionisations, f32 nominalMomentum,
                           f32 mass) {
  auto tracks = queue.allocate<Track>(fitted.lists.size());
  queue.run(tracks.size(), ReportTracks{conditions.view(), ordered.clusters, fitted.lists.view(), fitted.estimates,
                                        ionisations, nominalMomentum, mass, tracks});
  return tracks;
}

}  // namespace driftline
