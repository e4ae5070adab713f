#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

#include "portable/types.hpp"

namespace driftline {

/// Only differences mean anything.
inline double secondsNow() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Runs from its construction.
class Stopwatch {
 public:
  double seconds() const { return secondsNow() - start_; }

 private:
  double start_ = secondsNow();
};

template <class Work>
double fastestSeconds(u32 repeats, const Work& work) {
  double fastest = std::numeric_limits<double>::max();
  for (u32 repeat = 0; repeat < repeats; ++repeat) {
    const Stopwatch watch;
    work();
    fastest = std::min(fastest, watch.seconds());
  }
  return fastest;
}

}  // namespace driftline
