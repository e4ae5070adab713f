#pragma once

#include "chain/stretches/job.hpp"

namespace driftline {

/// What tracking must know of the digits.
struct DigitFindings {
  std::vector<PadAddress> masked;
  std::vector<Flood> floods;
};

/// Finds the clusters that the whole frame would give, and hands them to `take` in stretches of rising time, each in
/// canonical order. The sink gets them too, if tracks are wanted.
DigitFindings findClustersInStretches(const StretchJob& job, const std::function<void(const RowSet&)>& take);

}  // namespace driftline
