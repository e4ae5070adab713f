#include "progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "support/text.hpp"

namespace driftline {
namespace {

constexpr const char* eraseLine = "\r\033[K";

bool errorsGoToTerminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string clockText(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

const char* overProgressBar() { return errorsGoToTerminal() ? eraseLine : ""; }

ProgressBar::ProgressBar(bool quiet) : isShown_(!quiet && errorsGoToTerminal()) {
  if (isShown_) drawer_ = std::thread(&ProgressBar::keepDrawing, this);
}

void ProgressBar::showCount(u64 done, u64 total, std::string_view noun, const std::string& remark) {
  show(done, total, fmt::format("{} of {}{}", withThousands(done), counted(total, noun), remark), true);
}

void ProgressBar::show(u64 done, u64 total, std::string text, bool steady) {
  const std::scoped_lock lock(mutex_);
  const bool isFirst = text_.empty();
  share_ = static_cast<double>(done) / static_cast<double>(total);
  text_ = std::move(text);
  isSteady_ = steady;
  if (isShown_ && isFirst) draw();
}

void ProgressBar::finish() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(isShown_, false)) return;
  lock.unlock();
  finished_.notify_all();
  drawer_.join();
  static_cast<void>(std::fputs(eraseLine, stderr));
}

void ProgressBar::keepDrawing() {
  std::unique_lock lock(mutex_);
  while (!finished_.wait_for(lock, std::chrono::milliseconds(200), [this] { return !isShown_; })) draw();
}

void ProgressBar::draw() const {
  constexpr std::size_t cells = 24;
  const double seconds = watch_.seconds();
  const std::string filled(static_cast<std::size_t>(share_ * cells), '#');
  std::string line = fmt::format("[{:.<{}}] {}, {}", filled, cells, text_, clockText(seconds));
  if (isSteady_ && share_ > 0) line += fmt::format(", about {} left", clockText(seconds * (1 - share_) / share_));
  // A line that wraps could not be erased.
  static_cast<void>(std::fputs((eraseLine + line.substr(0, terminalWidth() - 1)).c_str(), stderr));
}

}  // namespace driftline
