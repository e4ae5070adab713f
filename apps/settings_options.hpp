// The options that change settings.
#pragma once

#include <string>
#include <vector>

#include "chain/settings.hpp"
#include "command.hpp"

namespace driftline {

struct SettingsOptions {
  std::string config;
  std::vector<std::string> assignments;
  std::string precision;
  std::string reject;

  void declareIn(Command& command);

  /// The defaults, changed by --config, then by each --set, then by --precision and --reject.
  Settings settings() const;
};

}  // namespace driftline
