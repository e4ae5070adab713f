#include "io/row_datasets.hpp"

#include <algorithm>

#include "detector/geometry_tables.hpp"
#include "io/datasets/column_writer.hpp"

namespace driftline {
namespace {

/// A record's `row` counts through the whole detector.
template <class Record>
void writeSectorAndRow(const ColumnWriter<Record>& column, const Detector& detector) {
  const std::vector<u32> firstRow = firstRows(detector);
  const auto sectorOf = [&](const Record& one) {
    return static_cast<u8>(std::ranges::upper_bound(firstRow, u32{one.row}) - firstRow.begin() - 1);
  };
  column("sector", sectorOf);
  column("row", [&](const Record& one) { return static_cast<u8>(one.row - firstRow[sectorOf(one)]); });
}

}  // namespace

void writeFloods(DatasetWriter& file, const Frame& frame, const std::vector<Flood>& floods) {
  const ColumnWriter<Flood> column{file, "/floods/", floods};
  writeSectorAndRow(column, frame.detector);
  column("first_time", [](const Flood& flood) { return static_cast<double>(flood.firstTime) / unitsPerTimeBin; });
  column("last_time", [](const Flood& flood) { return static_cast<double>(flood.lastTime) / unitsPerTimeBin; });
  column("clusters", &Flood::clusters);
  if (frame.events) column("event", [&](const Flood& flood) { return frame.events->number[flood.event]; });
}

void writeResiduals(DatasetWriter& file, const Detector& detector, const std::vector<Residual>& residuals,
                    const std::vector<u32>& tableRow) {
  const ColumnWriter<Residual> column{file, "/residuals/", residuals};
  column("track", &Residual::track);
  column("cluster", [&](const Residual& one) {
    return tableRow.empty() || one.cluster == noIndex ? one.cluster : tableRow[one.cluster];
  });
  column("kind", [](const Residual& one) { return static_cast<u8>(one.kind); });
  writeSectorAndRow(column, detector);
  column("pad", &Residual::pad);
  column("drift", &Residual::drift);
  column("tan_phi", &Residual::tanPhi);
  column("tan_lambda", &Residual::tanLambda);
  column("du", &Residual::du);
  column("dz", &Residual::dz);
  column("track_sigma_u", &Residual::trackSigmaU);
  column("track_sigma_z", &Residual::trackSigmaZ);
  column("hit_sigma_u", &Residual::hitSigmaU);
  column("hit_sigma_z", &Residual::hitSigmaZ);
}

}  // namespace driftline
