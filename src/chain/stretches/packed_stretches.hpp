#pragma once

#include <functional>
#include <string>

#include "chain/stretches/memory_plan.hpp"

namespace driftline {

/// Whether `pack` can take the frame at once. It has digits, and the settings have a limit.
bool canPackAtOnce(const Frame& header, FrameSize size, const Settings& settings);

/// Archives the source's digits as writeDigitArchive would, but in stretches of time or of events. Returns their
/// number.
u64 packInStretches(Queue& queue, PieceSource& source, const Settings& settings, const std::string& scratchFolder,
                    const std::function<void(Bytes)>& write);

}  // namespace driftline
