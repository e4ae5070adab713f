// The only use of OpenMP in the back ends.
#pragma once

#include <algorithm>
#include <cstddef>

#include "portable/types.hpp"

namespace driftline {

/// The cores that this process may use: its affinity mask, bounded by its control group's quota.
u32 allowedThreads();

void runTasks(u32 threads, u32 tasks, void (*run)(const void* context, u32 task), const void* context);

/// Calls `work(task)` for each task, handing them out one by one. `work` must not throw.
template <class Work>
void forEachTask(u32 threads, u32 tasks, const Work& work) {
  runTasks(
      threads, tasks, [](const void* context, u32 task) { (*static_cast<const Work*>(context))(task); }, &work);
}

/// A range cut into equal parts, one a thread, but none so small that waking a thread costs more.
class Partition {
 public:
  Partition(std::size_t size, u32 threads, std::size_t smallestPart)
      : size_(size),
        threads_(threads),
        parts_(static_cast<u32>(std::clamp<std::size_t>(size / smallestPart, 1, threads))) {}

  u32 parts() const { return parts_; }

  /// Calls `work(part, first, end)` for all parts at once.
  template <class Work>
  void forEach(const Work& work) const {
    forEachTask(threads_, parts_, [&](u32 part) { work(part, size_ * part / parts_, size_ * (part + 1) / parts_); });
  }

 private:
  std::size_t size_;
  u32 threads_;
  u32 parts_;
};

void copyInParallel(u32 threads, void* to, const void* from, std::size_t bytes);
void fillInParallel(u32 threads, void* to, u8 byte, std::size_t bytes);

}  // namespace driftline
