// Parallel loops on the host: the only place that starts OpenMP teams.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "portable/types.hpp"

namespace driftline {

/// The cores that this process may use: its affinity mask, bounded by its control group's quota.
u32 allowedThreads();

/// Where other programs keep the cores busy, a team waits for its last thread for a whole time slice. The caller then
/// does better to work alone for as long as that has lately taken, which is enough for most launches.
class HeadStart {
 public:
  explicit HeadStart(u32 threads);
  /// False from the start on a machine that is not busy.
  bool lasts() const;

 private:
  double end_ = 0;
};

/// Calls `run(task)` for each task, handing them out one by one. `run` must not throw.
void runOnTeam(u32 threads, u32 tasks, const std::function<void(u32)>& run);

/// The same, but on the calling thread alone where that is quicker.
void forEachTask(u32 threads, u32 tasks, const std::function<void(u32)>& run);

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
