#pragma once

#include <cstdlib>
#include <string_view>

namespace driftline {

/// Whether a developer's switch is set to 1 in the environment. No switch changes a result.
inline bool isSwitchedOn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace driftline
