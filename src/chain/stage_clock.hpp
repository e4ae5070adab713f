#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "compute/queue.hpp"
#include "support/stopwatch.hpp"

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
    const double now = watch_.seconds();
    addSeconds(seconds_, stage, now - last_);
    last_ = now;
  }

  /// Books it as another clock has divided it.
  void lapInParts(const StageSeconds& parts) {
    for (const auto& [stage, seconds] : parts) {
      if (stage != "total") addSeconds(seconds_, stage, seconds);
    }
    last_ = watch_.seconds();
  }

  void total() { seconds_.emplace_back("total", last_); }

 private:
  Queue& queue_;
  StageSeconds& seconds_;
  Stopwatch watch_;
  double last_ = 0;
};

}  // namespace driftline
