#pragma once

#include <string>

#include "support/scratch.hpp"

namespace driftline {

struct ProgramResult {
  int status = 0;  ///< 128 or more after a signal
  std::string output, errors;
};

/// Runs the shell command `PRELUDE driftline ARGUMENTS` in the folder.
ProgramResult runProgram(const ScratchFolder& folder, const std::string& arguments, const std::string& prelude = "");

}  // namespace driftline
