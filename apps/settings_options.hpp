// The options that change settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chain/settings.hpp"
#include "command.hpp"
#include "io/calibration/calibration_paths.hpp"

namespace driftline {

struct SettingsOptions {
  std::string config;
  mutable std::optional<std::string> configText;  ///< kept, since a pipe can be read only once
  std::vector<std::string> assignments;
  std::string precision;
  std::string reject;
  std::string memoryLimit;

  void declareIn(Command& command);

  /// The defaults, changed by the calibration's tables, then by --config, each --set, --precision, --reject and
  /// --memory-limit.
  Settings settings(const CalibrationPaths& calibration = {}) const;
};

}  // namespace driftline
