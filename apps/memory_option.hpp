#pragma once

#include <string>

#include "command.hpp"

namespace driftline {

Option memoryLimitOption(std::string& target);

/// In MiB; 0 for empty text. Throws UsageError.
u32 memoryLimitOf(const std::string& text);

/// Makes the process give large blocks back to the system as soon as they are freed, as a limit needs.
void releaseMemoryPromptly();

}  // namespace driftline
