#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "portable/types.hpp"
#include "support/stopwatch.hpp"

namespace driftline {

/// One line on stderr that is redrawn as time passes and erased at the end. It writes nothing unless that is a
/// terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool quiet);
  ~ProgressBar() { finish(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// For parts that take about equally long, from which it estimates the time left. `remark` follows the count.
  void showCount(u64 done, u64 total, std::string_view noun, const std::string& remark = "");
  void showStep(u64 done, u64 total, std::string name) { show(done, total, std::move(name), false); }
  void finish();

 private:
  void show(u64 done, u64 total, std::string text, bool steady);
  void keepDrawing();
  void draw() const;

  Stopwatch watch_;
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
