#pragma once

#include <span>

#include "command.hpp"

namespace driftline {

/// Fills the options of the command that the arguments name, and returns it; or prints the help or version, and returns
/// null. Throws UsageError.
const Command* parseArguments(std::span<const Command> commands, int count, const char* const* arguments);

}  // namespace driftline
