// The table that says which calibration is valid when; docs/streams.md gives its columns.
#pragma once

#include <string>
#include <vector>

#include "portable/types.hpp"

namespace driftline {

struct ValidityInterval {
  i64 first = 0, last = 0;  ///< timestamps, both included
  std::string folder;       ///< as seen from the working folder
  u64 line = 0;
};

/// At least one, in order of time, each beginning where the one before it ends.
std::vector<ValidityInterval> readIntervalTable(const std::string& path);

}  // namespace driftline
