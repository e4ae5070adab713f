#pragma once

#include <functional>
#include <string>

#include "support/error.hpp"

namespace driftline {

/// The message of the Error that `action` throws.
inline std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace driftline
