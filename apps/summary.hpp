// Lines that the summaries of several commands have.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compute/queue.hpp"
#include "event/frame.hpp"

namespace driftline {

/// For whichever of the two a frame has.
void printEvents(std::optional<i64> timestamp, const std::optional<Events>& events);

void printBackEnd(const DeviceInfo& device);

/// `rows` of the input, each a `noun`, went into it.
void printArchiveSize(const std::string& path, u64 bytes, u64 rows, std::string_view noun, bool verified);

}  // namespace driftline
