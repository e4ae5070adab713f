#include "support/draft_names.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

namespace driftline {
namespace {

/// Whoever empties an entry has its text to itself. A draft that finds no free entry is not removed by a signal.
std::array<std::atomic<const char*>, 1024> draftsToRemove{};

extern "C" void removeDraftsAndEnd(int number) {
  for (std::atomic<const char*>& entry : draftsToRemove) {
    if (const char* path = entry.exchange(nullptr)) unlink(path);
  }
  static_cast<void>(std::signal(number, SIG_DFL));
  sigset_t thisOne;
  sigemptyset(&thisOne);
  sigaddset(&thisOne, number);
  pthread_sigmask(SIG_UNBLOCK, &thisOne, nullptr);
  static_cast<void>(std::raise(number));
  _exit(128 + number);  // the first process of a container is not ended by its own signal
}

}  // namespace

void removeDraftsOnSignals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = removeDraftsAndEnd;
    sigfillset(&action.sa_mask);
    sigaction(number, &action, nullptr);
  }
}

DraftName::DraftName(std::string path) : path_(std::move(path)) {
  for (std::atomic<const char*>& entry : draftsToRemove) {
    if (const char* none = nullptr; entry.compare_exchange_strong(none, path_.c_str())) {
      entry_ = &entry;
      return;
    }
  }
}

DraftName::~DraftName() {
  if (!isKept_) unlink(path_.c_str());
  if (entry_ == nullptr || entry_->exchange(nullptr) != nullptr) return;
  // The handler is reading the name on another thread, and is about to end the process.
  for (;;) pause();
}

}  // namespace driftline
