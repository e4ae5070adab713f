// The commands that are written in Python, which reads their arguments itself.
#pragma once

#include <vector>

#include "command.hpp"

namespace driftline {

/// Only their names and summaries, for the help.
std::vector<Command> pythonCommands();

/// Returns only if the arguments name none of them.
void handOverPythonCommand(int count, const char* const* arguments);

}  // namespace driftline
