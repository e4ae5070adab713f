// Canonical order of digits: by sector, row, time, pad and ADC value.
#pragma once

#include "event/device_digits.hpp"

namespace driftline {

struct DigitSurvey {
  bool unsorted = false;
  bool repeated = false;    ///< some cell has several digits; certain only where they are sorted
  bool outOfRange = false;  ///< of ADC values
};

DigitSurvey surveyDigits(Queue& queue, DigitView digits, u32 lowestAdc = 0, u32 highestAdc = 0xFFFF);

/// Sorts the digits if their survey says that they need it, and returns the survey of the result's order.
DigitSurvey orderDigits(Queue& queue, DeviceDigits& digits, DigitSurvey survey);

}  // namespace driftline
