// The one list of the columns of /residuals.
#pragma once

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "detector/geometry_tables.hpp"
#include "event/residual.hpp"

namespace driftline {

/// Calls `column(name, values)` for each, with a new vector. `tableRow` renumbers the clusters unless it is empty.
template <class Visit>
void forEachResidualColumn(const Detector& detector, const std::vector<Residual>& residuals,
                           const std::vector<u32>& tableRow, const Visit& column) {
  const auto make = [&](const std::string& name, auto valueOf) {
    std::vector<std::remove_cvref_t<std::invoke_result_t<decltype(valueOf), const Residual&>>> values(residuals.size());
    std::ranges::transform(residuals, values.begin(), valueOf);
    column(name, std::move(values));
  };
  const std::vector<u32> firstRow = firstRows(detector);
  const auto sectorOf = [&](const Residual& one) {
    return static_cast<u8>(std::ranges::upper_bound(firstRow, u32{one.row}) - firstRow.begin() - 1);
  };
  make("track", &Residual::track);
  make("cluster", [&](const Residual& one) {
    return tableRow.empty() || one.cluster == noIndex ? one.cluster : tableRow[one.cluster];
  });
  make("kind", [](const Residual& one) { return static_cast<u8>(one.kind); });
  make("sector", sectorOf);
  make("row", [&](const Residual& one) { return static_cast<u8>(one.row - firstRow[sectorOf(one)]); });
  make("pad", &Residual::pad);
  make("drift", &Residual::drift);
  make("tan_phi", &Residual::tanPhi);
  make("tan_lambda", &Residual::tanLambda);
  make("du", &Residual::du);
  make("dz", &Residual::dz);
  make("track_sigma_u", &Residual::trackSigmaU);
  make("track_sigma_z", &Residual::trackSigmaZ);
  make("hit_sigma_u", &Residual::hitSigmaU);
  make("hit_sigma_z", &Residual::hitSigmaZ);
}

}  // namespace driftline
