#include "api/engine_queue.hpp"

#include <fmt/core.h>

#include <array>

#include "backends/backends.hpp"
#include "io/tables/whole_numbers.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace driftline {

EngineQueue::EngineQueue(std::string_view name, u32 threads) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) {
    queue_ = openQueue(name, threads);
    attachThread_ = threadAttacher(chooseDevices(queue_->info().backend, {}).front());
    return;
  }
  const std::optional<u32> number = parseDigits<u32>(name.substr(colon + 1));
  if (!number) throw UsageError(fmt::format("the back end {} needs a device's number, as in cuda:1", excerpt(name)));
  const DeviceChoice device = chooseDevices(name.substr(0, colon), std::array{*number}).front();
  queue_ = openQueue(device, hostThreads(threads));
  attachThread_ = threadAttacher(device);
}

EngineQueue::~EngineQueue() { attachThread_(); }

Queue& EngineQueue::onThisThread() {
  attachThread_();
  return *queue_;
}

}  // namespace driftline
