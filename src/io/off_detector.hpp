#pragma once

#include <optional>
#include <vector>

#include "event/frame.hpp"

namespace driftline {

/// The index of the first cluster or digit that lies on no pad of the detector. `padUnits` is 1 for digits.
template <class Columns>
std::optional<std::size_t> firstOffDetector(const Detector& detector, const Columns& columns, u32 padUnits) {
  // A row that does not exist has no pads, so one comparison checks all three columns.
  std::vector<u32> padEnd(std::size_t{maxModules} * maxRowsPerModule, 0);
  for (std::size_t sector = 0; sector < detector.modules.size(); ++sector) {
    const std::vector<PadRow>& rows = detector.modules[sector].rows;
    for (std::size_t row = 0; row < rows.size(); ++row)
      padEnd[sector * maxRowsPerModule + row] = rows[row].pads * padUnits;
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns.pad[i] >= padEnd[columns.sector[i] * maxRowsPerModule + columns.row[i]]) return i;
  }
  return std::nullopt;
}

}  // namespace driftline
