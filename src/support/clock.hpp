#pragma once

#include <chrono>

namespace driftline {

/// Only differences mean anything.
inline double secondsNow() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace driftline
