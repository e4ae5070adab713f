#include <fmt/core.h>

#include <memory>

#include "commands.hpp"
#include "settings_options.hpp"
#include "support/settings_text.hpp"

namespace driftline {

Command settingsCommand() {
  const auto options = std::make_shared<SettingsOptions>();
  Command command{.name = "settings",
                  .summary = "List every setting with its meaning, default and unit, as a file for --config",
                  .examples =
                      "  driftline settings > my.toml\n"
                      "  driftline settings --config my.toml --reject a",
                  .run = [options] {
                    Settings settings = options->settings();
                    Settings defaults;
                    fmt::print("{}", explainSettings(describe(settings), describe(defaults)));
                  }};
  options->declareIn(command);
  return command;
}

}  // namespace driftline
