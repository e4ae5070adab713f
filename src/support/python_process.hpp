// Runs our Python package, as `python -m driftline ARGUMENTS`.
#pragma once

#include <string>
#include <vector>

namespace driftline {

/// Replaces this process. Throws Error, saying what to install, if there is no Python or no package.
[[noreturn]] void becomePython(const std::vector<std::string>& arguments);

/// Waits for it. Its warnings are added to `warnings`, and its failure is thrown as Error or UsageError.
void runPython(const std::vector<std::string>& arguments, std::vector<std::string>& warnings);

}  // namespace driftline
