#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "compute/queue.hpp"

namespace driftline {

using StageSeconds = std::vector<std::pair<std::string, double>>;

inline void addSeconds(StageSeconds& all, const std::string& stage, double seconds) {
  const auto known = std::ranges::find(all, stage, &StageSeconds::value_type::first);
  (known == all.end() ? all.emplace_back(stage, 0.) : *known).second += seconds;
}

/// Times the stages, waiting for each to finish. A stage that comes again is added to.
class StageClock {
 public:
  StageClock(Queue& queue, StageSeconds& seconds) : queue_(queue), seconds_(seconds) { seconds_.clear(); }

  /// Books the time since the last lap.
  void lap(const std::string& stage) {
    queue_.wait();
    const auto now = Clock::now();
    addSeconds(seconds_, stage, std::chrono::duration<double>(now - last_).count());
    last_ = now;
  }

  /// Books it as another clock has divided it.
  void lapInParts(const StageSeconds& parts) {
    for (const auto& [stage, seconds] : parts) {
      if (stage != "total") addSeconds(seconds_, stage, seconds);
    }
    last_ = Clock::now();
  }

  void total() { seconds_.emplace_back("total", std::chrono::duration<double>(last_ - start_).count()); }

 private:
  using Clock = std::chrono::steady_clock;

  Queue& queue_;
  StageSeconds& seconds_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_ = start_;
};

}  // namespace driftline
