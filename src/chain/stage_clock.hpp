#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "compute/queue.hpp"

namespace driftline {

/// Times the stages, waiting for each to finish.
class StageClock {
 public:
  using Seconds = std::vector<std::pair<std::string, double>>;

  StageClock(Queue& queue, Seconds& seconds) : queue_(queue), seconds_(seconds) { seconds_.clear(); }

  /// Books the time since the last lap.
  void lap(std::string stage) {
    queue_.wait();
    const auto now = Clock::now();
    seconds_.emplace_back(std::move(stage), std::chrono::duration<double>(now - last_).count());
    last_ = now;
  }

  void total() { seconds_.emplace_back("total", std::chrono::duration<double>(last_ - start_).count()); }

 private:
  using Clock = std::chrono::steady_clock;

  Queue& queue_;
  Seconds& seconds_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_ = start_;
};

}  // namespace driftline
