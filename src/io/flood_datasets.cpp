#include "io/flood_datasets.hpp"

#include <algorithm>

#include "detector/geometry_tables.hpp"
#include "io/event_datasets.hpp"

namespace driftline {

void writeFloods(Hdf5Writer& file, const Frame& frame, const std::vector<Flood>& floods) {
  const std::vector<u32> firstRow = firstRows(frame.detector);
  std::vector<u8> sector, row;
  std::vector<double> firstTime, lastTime;
  std::vector<u32> clusters, events;
  for (const Flood& flood : floods) {
    sector.push_back(static_cast<u8>(std::ranges::upper_bound(firstRow, flood.row) - firstRow.begin() - 1));
    row.push_back(static_cast<u8>(flood.row - firstRow[sector.back()]));
    firstTime.push_back(static_cast<double>(flood.firstTime) / unitsPerTimeBin);
    lastTime.push_back(static_cast<double>(flood.lastTime) / unitsPerTimeBin);
    clusters.push_back(flood.clusters);
    events.push_back(flood.event);
  }
  file.write("/floods/sector", sector);
  file.write("/floods/row", row);
  file.write("/floods/first_time", firstTime);
  file.write("/floods/last_time", lastTime);
  file.write("/floods/clusters", clusters);
  writeEventColumn(file, "/floods", frame.events, events);
}

}  // namespace driftline
