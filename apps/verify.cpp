#include <fmt/core.h>

#include <memory>

#include "archive/stretch_reader.hpp"
#include "backends/backends.hpp"
#include "commands.hpp"
#include "io/archive_file.hpp"
#include "progress_bar.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

struct VerifyOptions {
  std::string input;
  BackendOptions backend;
  bool quiet = false;
};

void verifyFrames(const VerifyOptions& options, Bytes file) {
  const u64 frames = ArchiveIndex(file).frames();
  const std::unique_ptr<Queue> queue = openQueue(options.backend.backend, options.backend.threads);
  Frame frame;
  u64 clusters = 0;
  u64 digits = 0;
  u64 failed = 0;
  ProgressBar progress(options.quiet);
  for (u64 number = 0; number < frames; ++number) {
    progress.showCount(number, frames, "frame");
    try {
      StretchReader reader(*queue, ArchiveIndex(file).frame(number, queue->info().threads, ArchiveFile::forget),
                           number);
      while (reader.next(frame)) {
        clusters += frame.clusters.size();
        if (frame.digits) digits += frame.digits->size();
        ArchiveFile::forget(reader.record().whole);
      }
    } catch (const Error& error) {
      if (frames == 1) throw;
      warn(options.input + ": " + error.what());
      ++failed;
    }
  }
  progress.finish();
  if (failed > 0) {
    throw Error(fmt::format("{} of its {} frames failed; `driftline recover` saves the whole ones", failed, frames));
  }
  if (options.quiet) return;
  std::string content = clusters > 0 || digits == 0 ? counted(clusters, "cluster") : "";
  if (digits > 0) content += (content.empty() ? "" : " and ") + counted(digits, "digit");
  printLine("whole", fmt::format("{}: {} with {}", options.input, counted(frames, "frame"), content));
}

}  // namespace

Command verifyCommand() {
  const auto options = std::make_shared<VerifyOptions>();
  return {.name = "verify",
          .summary = "Decode every frame of an archive and check all its checksums",
          .examples = "  driftline verify frame.dlz",
          .options = {{"input", &options->input, "IN.dlz", "The archive"},
                      backendOption(options->backend),
                      threadsOption(options->backend),
                      quietOption(options->quiet)},
          .run = [options] { ArchiveFile(options->input).read([&](Bytes file) { verifyFrames(*options, file); }); }};
}

}  // namespace driftline
