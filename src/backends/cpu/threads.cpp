#include "backends/cpu/threads.hpp"

#include <omp.h>

#include <cstring>
#include <fstream>

namespace driftline {
namespace {

constexpr std::size_t smallestCopy = std::size_t{128} << 10U;

}  // namespace

u32 allowedThreads() {
  auto threads = static_cast<u64>(omp_get_num_procs());
  u64 quota = 0;
  u64 period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    threads = std::clamp<u64>((quota + period - 1) / period, 1, threads);
  }
  return static_cast<u32>(threads);
}

void runTasks(u32 threads, u32 tasks, void (*run)(const void* context, u32 task), const void* context) {
  if (threads == 1 || tasks <= 1) {
    for (u32 task = 0; task < tasks; ++task) run(context, task);
    return;
  }
  // The team keeps its size even for fewer tasks, because libgomp ends the threads that a smaller team leaves out.
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (u32 task = 0; task < tasks; ++task) run(context, task);
}

void copyInParallel(u32 threads, void* to, const void* from, std::size_t bytes) {
  Partition(bytes, threads, smallestCopy).forEach([&](u32, std::size_t first, std::size_t end) {
    std::memcpy(static_cast<u8*>(to) + first, static_cast<const u8*>(from) + first, end - first);
  });
}

void fillInParallel(u32 threads, void* to, u8 byte, std::size_t bytes) {
  Partition(bytes, threads, smallestCopy).forEach([&](u32, std::size_t first, std::size_t end) {
    std::memset(static_cast<u8*>(to) + first, byte, end - first);
  });
}

}  // namespace driftline
