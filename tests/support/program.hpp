#pragma once

#include <string>

#include "support/scratch.hpp"

namespace driftline {

struct ProgramResult {
  int status = 0;  ///< 128 or more after a signal
  std::string output, errors;
};

/// Runs `driftline ARGUMENTS` in the folder, through the shell, after the shell commands in `prelude`.
ProgramResult runProgram(const ScratchFolder& folder, const std::string& arguments,
                         const std::string& prelude = "true");

}  // namespace driftline
