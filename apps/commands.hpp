#pragma once

#include "command.hpp"

namespace driftline {

Command packCommand();
Command recoCommand();
Command decompressCommand();
Command verifyCommand();
Command joinCommand();
Command recoverCommand();
Command infoCommand();
Command simulateCommand();
Command devicesCommand();
Command settingsCommand();

}  // namespace driftline
