#include "event/frame.hpp"

namespace driftline {

Frame withoutDigits(const Frame& frame, std::vector<PadAddress> deadPads) {
  return {.detector = frame.detector,
          .readout = frame.readout,
          .bz = frame.bz,
          .timeBins = frame.timeBins,
          .deadPads = std::move(deadPads),
          .fieldMap = frame.fieldMap,
          .distortionMap = frame.distortionMap,
          .layerHits = frame.layerHits};
}

ClusterColumns columnsOf(const Detector& detector, const std::vector<Cluster>& clusters) {
  std::vector<PadAddress> rows;
  for (u32 sector = 0; sector < detector.modules.size(); ++sector) {
    for (u32 row = 0; row < detector.modules[sector].rows.size(); ++row) {
      rows.push_back({static_cast<u8>(sector), static_cast<u8>(row)});
    }
  }
  ClusterColumns columns;
  for (const Cluster& cluster : clusters) {
    columns.sector.push_back(rows[cluster.row].sector);
    columns.row.push_back(rows[cluster.row].row);
    columns.pad.push_back(cluster.pad);
    columns.time.push_back(cluster.time);
    columns.sigmaPad.push_back(cluster.sigmaPad);
    columns.sigmaTime.push_back(cluster.sigmaTime);
    columns.qMax.push_back(cluster.qMax);
    columns.qTot.push_back(cluster.qTot);
    columns.flags.push_back(cluster.flags);
  }
  return columns;
}

}  // namespace driftline
