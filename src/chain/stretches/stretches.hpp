// Frames that do not fit under the memory limit; docs/memory.md explains the method.
#pragma once

#include <string>

#include "chain/stretches/pieces.hpp"

namespace driftline {

/// The settings must have a limit. `summary` gets no lists but the floods: only totals, counts and times. An empty
/// `scratchFolder` means the system's.
void reconstructInStretches(Queue& queue, PieceSource& source, const Settings& settings, WantedOutputs wanted,
                            const std::string& scratchFolder, PieceSink& sink, Reconstruction& summary);

/// The same from a frame in memory to a whole result, neither of which counts towards the limit.
void reconstructInStretches(Queue& queue, const Frame& frame, const Settings& settings, WantedOutputs wanted,
                            Reconstruction& result);

}  // namespace driftline
