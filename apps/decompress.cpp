#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <memory>
#include <nlohmann/json.hpp>

#include "archive/archive.hpp"
#include "backends/backends.hpp"
#include "commands.hpp"
#include "io/archive_file.hpp"
#include "io/foreign_formats.hpp"
#include "io/frame_file.hpp"
#include "io/limited_input.hpp"
#include "io/restored_pieces.hpp"
#include "memory_option.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

struct DecompressOptions {
  std::string input, output, stats, memoryLimit;
  std::optional<double> frame;
  BackendOptions backend;
  u32 repeat = 1;
  bool quiet = false;
};

u64 chosenFrame(const DecompressOptions& options, u64 frames) {
  if (const std::optional<u64> number = frameNumber(options.frame)) return *number;
  if (frames > 1) {
    throw UsageError(
        fmt::format("{} holds {} frames: choose one with --frame, from 0 to {}", options.input, frames, frames - 1));
  }
  return 0;
}

double secondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Also returns the fastest repeat's time, without files.
std::pair<RestoredCounts, double> restoreWhole(Queue& queue, const ArchiveFile& archive, u64 number, u32 repeats,
                                               OutputFile& output) {
  Frame frame;
  double fastest = std::numeric_limits<double>::max();
  for (u32 repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    archive.read([&](Bytes file) { readArchive(queue, file, number, frame); });
    fastest = std::min(fastest, secondsSince(start));
  }
  writeFrame(output, frame);
  RestoredCounts restored{frame.clusters.size()};
  if (frame.digits) restored.digits = frame.digits->size();
  return {restored, fastest};
}

/// Here the time includes the files.
std::pair<RestoredCounts, double> restoreInPieces(Queue& queue, const ArchiveFile& archive, u64 number, u32 limitMib,
                                                  OutputFile& output) {
  releaseMemoryPromptly();
  const auto start = std::chrono::steady_clock::now();
  const RestoredCounts restored = restoreWithinLimit(queue, archive, number, limitMib, output);
  return {restored, secondsSince(start)};
}

void runDecompress(const DecompressOptions& options) {
  const u32 limitMib = memoryLimitOf(options.memoryLimit);
  refuseForeignOutput(options.output, limitMib);
  if (limitMib != 0 && options.repeat > 1) throw UsageError("--repeat does not go with --memory-limit");
  refuseOverlap({options.input}, {options.output, options.stats});
  OutputFile output(options.output);
  const auto stats = options.stats.empty() ? nullptr : std::make_unique<OutputFile>(options.stats);
  const ArchiveFile archive(options.input);
  const u64 number = archive.read([&](Bytes file) { return chosenFrame(options, ArchiveIndex(file).frames()); });
  const std::unique_ptr<Queue> queue = openQueue(options.backend.backend, options.backend.threads);

  const auto [restored, fastest] = limitMib == 0 ? restoreWhole(*queue, archive, number, options.repeat, output)
                                                 : restoreInPieces(*queue, archive, number, limitMib, output);
  const u64 clusters = restored.clusters;
  if (stats) {
    nlohmann::ordered_json json{{"backend", queue->info().backend},
                                {"clusters", clusters},
                                {"clusters_stored", clusters},
                                {"archive_bytes", archive.bytes().size()},
                                {"peak_device_bytes", queue->peakBytes()},
                                {"seconds", {{"total", fastest}}}};
    if (restored.digits) json["digits"] = *restored.digits;
    stats->write(json.dump(2) + "\n");
  }
  for (const std::string& warning : convertDraft(output, {options.input})) warn(warning);
  if (stats) stats->flush();
  output.commit();
  if (stats) stats->commit();
  if (options.quiet) return;
  printLine("back end", fmt::format("{}: {}", queue->info().backend, queue->info().name));
  printLine("restored", fmt::format("{} in {:.3g} s, to {}",
                                    restored.digits ? counted(*restored.digits, "digit") : counted(clusters, "cluster"),
                                    fastest, options.output));
}

}  // namespace

Command decompressCommand() {
  const auto options = std::make_shared<DecompressOptions>();
  return {.name = "decompress",
          .summary = "Restore a frame's clusters or digits from an archive, in canonical order",
          .examples =
              "  driftline decompress frame.dlz -o frame.h5\n"
              "  driftline decompress run.dlz --frame 12 -o frame12.h5",
          .options = {{"input", &options->input, "IN.dlz", "The archive"},
                      {.names = "-o,--output",
                       .target = &options->output,
                       .valueName = "FRAME.h5",
                       .help = "Write the frame",
                       .required = true},
                      {"--frame", &options->frame, "N", "Which frame, from 0, if there are several", {}, 0, 1e15},
                      backendOption(options->backend),
                      threadsOption(options->backend),
                      memoryLimitOption(options->memoryLimit),
                      {"--repeat", &options->repeat, "N", "Do the work N times and report the fastest", {}, 1, 1e6},
                      {"--stats", &options->stats, "FILE.json", "Write counts, sizes and the time"},
                      quietOption(options->quiet)},
          .run = [options] { runDecompress(*options); }};
}

}  // namespace driftline
