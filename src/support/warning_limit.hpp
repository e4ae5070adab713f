#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "portable/types.hpp"

namespace driftline {

/// Lets through the first few warnings of each kind, and then one a minute. Two warnings are of one kind if they differ
/// only in their numbers and in the place before the first ": ".
class WarningLimit {
 public:
  /// What to print, if anything. It says how many were suppressed since the last. `seconds` is any steady clock.
  std::optional<std::string> pass(std::string_view message, double seconds);

  /// For each kind that has suppressed warnings not yet told of, the last of them with their number.
  std::vector<std::string> remainder() const;

 private:
  struct Kind {
    u64 shown = 0, suppressed = 0;
    double lastShown = 0;
    std::string lastSuppressed;
  };

  std::map<std::string, Kind> kinds_;
};

}  // namespace driftline
