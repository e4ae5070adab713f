// A frame's steps under a memory limit.
#pragma once

#include <functional>
#include <memory>

#include "io/frame_pieces.hpp"
#include "stream/frame_job.hpp"

namespace driftline {

/// Opens and calibrates `job.source` if it is a frame file that is too large for the plan's limit. Null if there is no
/// limit, or the input may be read whole. Throws for a table or an archive that is too large.
std::unique_ptr<FramePieces> openIfTooLarge(const RecoPlan& plan, CalibrationCache& cache, FrameJob& job);

/// After a table or an archive has been read whole: throws unless the limit has room to reconstruct it too.
void requireRoomToReconstruct(const FrameJob& job, WantedOutputs wanted);

/// Where the pieces go.
struct PieceOutputs {
  OutputFile* tracks;  ///< null unless the plan wants them
  std::function<void(Bytes)> archive;
  std::string scratchFolder;
};

/// Does all that is left of the job, and writes the outputs. Its input then has no rows, and its result no lists.
void runInStretches(Queue& queue, const RecoPlan& plan, FramePieces& pieces, const PieceOutputs& outputs,
                    FrameJob& job);

}  // namespace driftline
