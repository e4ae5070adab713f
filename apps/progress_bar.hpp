#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace driftline {

/// One line on stderr that is redrawn as time passes and erased at the end. It writes nothing unless that is a
/// terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool quiet);
  ~ProgressBar() { finish(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// `share` runs from 0 to 1. With `steady`, the time left is estimated from it.
  void show(double share, std::string text, bool steady);
  void finish();

 private:
  void keepDrawing();
  void draw() const;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::condition_variable finished_;
  double share_ = 0;
  std::string text_;
  bool isSteady_ = false;
  bool isShown_;
  std::thread drawer_;
};

/// What to print before a line on stderr, so that it takes the place of a bar that may be there.
const char* overProgressBar();

}  // namespace driftline
