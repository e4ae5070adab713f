#pragma once

#include "portable/charge_sample.hpp"

namespace driftline {

/// What one hit says of its track's ionisation.
struct alignas(4) ChargeMeasurement {
  ChargeSample perCm;
  u16 weight;  ///< in weightsPerCm of undisturbed path; 0 if it says nothing
};

constexpr f32 weightsPerCm = 32.F;
constexpr u32 greatestWeight = 1023;

}  // namespace driftline
