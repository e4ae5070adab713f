// From passages through the gas to one row's ADC samples, electron by electron.
#pragma once

#include <span>
#include <vector>

#include "event/digits.hpp"
#include "simulation/crossings.hpp"
#include "simulation/pad_flaws.hpp"
#include "simulation/random.hpp"

namespace driftline {

struct LabelledCrossing {
  Crossing crossing;
  double t0 = 0;  ///< time bins
  i32 particle = -1;
};

/// The chance that noise alone lifts a sample to the threshold.
double noiseOccupancy(const Electronics& electronics);

/// One row's electronics.
struct RowReadout {
  u32 sector = 0, row = 0;
  u64 timeBins = 0;
  bool zeroSuppression = true;  ///< keeps the samples that are at least the threshold above their pedestal
  RowFlaws flaws;
};

/// Appends the row's digits in canonical order, and for each the particle that gave most of its charge, or -1.
void digitiseRow(const Detector& detector, const RowReadout& readout, std::span<const LabelledCrossing> crossings,
                 Random& random, DigitColumns& digits, std::vector<i32>& particles);

}  // namespace driftline
