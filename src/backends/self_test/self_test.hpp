#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compute/queue.hpp"

namespace driftline {

/// A fixed piece of work that must give the same words on every back end.
struct Probe {
  std::string_view name;
  std::vector<u32> (*run)(Queue& queue);
};

/// Between them they use every part of the kernel layer.
std::span<const Probe> probes();

}  // namespace driftline
