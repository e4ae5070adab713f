#pragma once

#include "command.hpp"

namespace driftline {

Command recoCommand();
Command settingsCommand();

}  // namespace driftline
