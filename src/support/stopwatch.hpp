#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

#include "portable/types.hpp"

namespace driftline {

/// Runs from its construction.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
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
