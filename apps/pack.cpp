#include <fmt/core.h>

#include <chrono>
#include <memory>

#include "archive/archive.hpp"
#include "backends/backends.hpp"
#include "calibration_options.hpp"
#include "commands.hpp"
#include "detector/detector_file.hpp"
#include "io/input.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

struct PackOptions {
  std::string input, output, stats;
  std::string detector, readout;
  FrameOverrides overrides{.from = StartFrom::digits};
  BackendOptions backend;
  u32 repeat = 1;
  bool verify = false;
  bool quiet = false;
};

void runPack(const PackOptions& options) {
  FrameOverrides overrides = options.overrides;
  refuseOverlap({options.input, detectorFilePath(options.detector), overrides.calibration.channelMap},
                {options.output, options.stats});
  if (!options.detector.empty()) overrides.detector = loadDetector(options.detector);
  overrides.readout = readoutNamed(options.readout);
  OutputFile output(options.output);
  const auto stats = options.stats.empty() ? nullptr : std::make_unique<OutputFile>(options.stats);
  const std::unique_ptr<Queue> queue = openQueue(options.backend.backend, options.backend.threads);
  const Input input = readInput(options.input, overrides);
  for (const std::string& warning : input.warnings) warn(warning);

  std::vector<u8> file;
  auto fastest = std::chrono::duration<double>::max();
  for (u32 repeat = 0; repeat < options.repeat; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    writeDigitArchive(*queue, input.frame, options.verify, file);
    fastest = std::min<std::chrono::duration<double>>(fastest, std::chrono::steady_clock::now() - start);
  }

  const std::size_t digits = input.frame.digits->size();
  output.write(file);
  if (stats) {
    stats->write(fmt::format(
        "{{\n  \"backend\": \"{}\",\n  \"digits\": {},\n  \"archive_bytes\": {},\n  \"peak_device_bytes\": {},\n"
        "  \"seconds\": {{\"total\": {}}}\n}}\n",
        queue->info().backend, digits, file.size(), queue->peakBytes(), fastest.count()));
  }
  if (stats) stats->flush();
  output.commit();
  if (stats) stats->commit();
  if (options.quiet) return;
  printLine("input", fmt::format("{}: {}", options.input, counted(digits, "digit")));
  printLine("back end", fmt::format("{} ({})", queue->info().backend, queue->info().name));
  std::string size = counted(file.size(), "byte");
  if (digits > 0)
    size += fmt::format(", {:.2f} bits a digit", 8.0 * static_cast<double>(file.size()) / static_cast<double>(digits));
  printLine("archive", fmt::format("{}: {}{}", options.output, size, options.verify ? ", verified" : ""));
  printLine("time", fmt::format("{:.3g} s without files", fastest.count()));
}

}  // namespace

Command packCommand() {
  const auto options = std::make_shared<PackOptions>();
  FrameOverrides& overrides = options->overrides;
  return {
      .name = "pack",
      .summary = "Store the digits of a frame or table losslessly; decompress restores them",
      .examples =
          "  driftline pack frame.h5 -o digits.dlz --verify\n"
          "  driftline pack samples.csv --detector star --bz 0.5 --channel-map channels.csv -o digits.dlz",
      .options = {{"input", &options->input, "FILE", "A frame (HDF5) with /digits, or a table (CSV) of digits"},
                  {.names = "-o,--output",
                   .target = &options->output,
                   .valueName = "OUT.dlz",
                   .help = "Write the archive",
                   .required = true},
                  {"--detector", &options->detector, "NAME|FILE", "As for reco; a table needs it"},
                  {"--bz", &overrides.bz, "TESLA", "As for reco; a table needs it", {}, -maxFieldTesla, maxFieldTesla},
                  {"--readout", &options->readout, "", "As for reco", {"triggered", "continuous"}},
                  channelMapOption(overrides.calibration),
                  {"--verify", &options->verify, "",
                   "Decode the archive in memory, and compare it with the sorted digits"},
                  backendOption(options->backend),
                  threadsOption(options->backend),
                  {"--repeat", &options->repeat, "N", "Pack N times and report the fastest", {}, 1, 1e6},
                  {"--stats", &options->stats, "FILE.json", "Write the count, the size and the time"},
                  quietOption(options->quiet)},
      .run = [options] { runPack(*options); }};
}

}  // namespace driftline
