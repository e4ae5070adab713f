#pragma once

#include <string>

#include "command.hpp"

namespace driftline {

/// The shell command that gives the options of `given` their values. `defaults` has the same options, unchanged.
std::string commandText(const Command& given, const Command& defaults);

}  // namespace driftline
