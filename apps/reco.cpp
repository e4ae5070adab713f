#include <algorithm>
#include <memory>
#include <optional>

#include "backends/backends.hpp"
#include "calibration_options.hpp"
#include "chain/reconstruction.hpp"
#include "commands.hpp"
#include "detector/detector_file.hpp"
#include "io/input.hpp"
#include "io/tracks_file.hpp"
#include "match_options.hpp"
#include "reco_report.hpp"
#include "settings_options.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/settings_text.hpp"

namespace driftline {
namespace {

struct RecoOptions {
  std::string input, tracks, archive, stats;
  std::string detector, readout, from;
  std::optional<double> bz;
  CalibrationOptions calibration;
  BackendOptions backend;
  SettingsOptions settings;
  MatchOptions match;
  u32 repeat = 1;
  bool writeClusters = false;
  bool residuals = false;
  bool verify = false;
  bool quiet = false;
};

void checkCall(const RecoOptions& options, const CalibrationPaths& calibration) {
  if (options.tracks.empty() && options.archive.empty()) {
    throw UsageError("reco needs an output: -o TRACKS.h5, --archive OUT.dlz or both");
  }
  if (options.verify && options.archive.empty()) throw UsageError("--verify needs --archive");
  if (options.writeClusters && options.tracks.empty()) throw UsageError("--write-clusters needs -o");
  if (options.residuals && options.tracks.empty()) throw UsageError("--residuals needs -o");
  std::vector<std::string> inputs = calibration.all();
  inputs.insert(inputs.end(), {options.input, options.settings.config, detectorFilePath(options.detector)});
  refuseOverlap(inputs, {options.tracks, options.archive, options.stats});
}

FrameOverrides overridesFrom(const RecoOptions& options) {
  FrameOverrides overrides;
  if (!options.detector.empty()) overrides.detector = loadDetector(options.detector);
  overrides.bz = options.bz;
  overrides.readout = readoutNamed(options.readout);
  if (!options.from.empty()) overrides.from = options.from == "digits" ? StartFrom::digits : StartFrom::clusters;
  return overrides;
}

std::unique_ptr<OutputFile> outputIfNamed(const std::string& path) {
  return path.empty() ? nullptr : std::make_unique<OutputFile>(path);
}

/// The result has the times of the fastest repeat.
Reconstruction reconstructRepeatedly(Queue& queue, const Frame& frame, const Settings& settings, WantedOutputs wanted,
                                     u32 repeats) {
  Reconstruction result;
  decltype(result.seconds) fastest;
  for (u32 repeat = 0; repeat < repeats; ++repeat) {
    reconstruct(queue, frame, settings, wanted, result);
    if (fastest.empty() || result.seconds.back().second < fastest.back().second) fastest = result.seconds;
  }
  result.seconds = fastest;
  return result;
}

void runReco(const RecoOptions& options) {
  const CalibrationPaths calibration = options.calibration.paths();
  checkCall(options, calibration);
  Settings settings = options.settings.settings(calibration);
  settings.compress.verify = options.verify;
  settings.match.sources = options.match.sources();
  if (!settings.match.sources.empty() && options.tracks.empty()) throw UsageError("--match and --sources need -o");
  FrameOverrides overrides = overridesFrom(options);
  overrides.calibration = calibration;
  const auto tracks = outputIfNamed(options.tracks);
  const auto archive = outputIfNamed(options.archive);
  const auto stats = outputIfNamed(options.stats);
  const std::unique_ptr<Queue> queue = openQueue(options.backend.backend, options.backend.threads);

  Input input = readInput(options.input, overrides);
  if (!settings.match.sources.empty()) addLayerHits(options.input, input.frame);
  for (const std::string& warning : input.warnings) warn(warning);
  Reconstruction result;
  try {
    result = reconstructRepeatedly(*queue, input.frame, settings,
                                   {tracks != nullptr, archive != nullptr, options.residuals}, options.repeat);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(options.input + ": " + error.what());
  }

  checkLostDigits(options.input, result);
  const bool fromDigits = input.frame.digits.has_value();
  if (fromDigits) input.frame.clusters = columnsOf(input.frame.detector, result.foundClusters, result.foundEvents);

  // No output takes its name until all are written.
  const RecoReport report{input, settings, *queue, result, options.input, options.tracks, options.archive};
  if (archive) archive->write(result.archive);
  if (tracks) {
    writeTracks(*tracks, input,
                {result.tracks, result.hitOffset, result.hits, result.archiveHits, result.collisions, result.matches},
                {formatSettings(describe(settings)), archive != nullptr,
                 options.writeClusters || options.residuals || fromDigits, &result.counts,
                 options.residuals ? &result.residuals : nullptr});
  }
  if (stats) stats->write(statsJson(report));
  for (OutputFile* output : {archive.get(), tracks.get(), stats.get()}) {
    if (output != nullptr) output->commit();
  }
  if (!options.quiet) printSummary(report);
}

}  // namespace

Command recoCommand() {
  const auto options = std::make_shared<RecoOptions>();
  Command command{
      .name = "reco",
      .summary = "Find and fit the tracks of a frame or table, and archive its clusters",
      .examples =
          "  driftline reco frame.h5 -o tracks.h5 --archive frame.dlz\n"
          "  driftline reco points.csv --detector alice-run1 --bz -0.5 -o tracks.h5\n"
          "  driftline reco frame.h5 --archive small.dlz --precision truncated --reject a --verify",
      .options = {{"input", &options->input, "FILE", "A frame (HDF5), or a table (CSV) of points, clusters or digits"},
                  {"-o,--output", &options->tracks, "TRACKS.h5", "Write the tracks"},
                  {"--archive", &options->archive, "OUT.dlz", "Write an archive of the clusters"},
                  {"--detector", &options->detector, "NAME|FILE",
                   "A built-in detector or a TOML file, in place of the frame's own; a table needs it"},
                  {"--bz",
                   &options->bz,
                   "TESLA",
                   "The field, in place of the frame's own; a table needs it",
                   {},
                   -maxFieldTesla,
                   maxFieldTesla},
                  {"--readout",
                   &options->readout,
                   "",
                   "In place of the frame's own; default for a table: triggered",
                   {"triggered", "continuous"}},
                  {"--from",
                   &options->from,
                   "",
                   "What to start from; default: clusters, if the input has them",
                   {"clusters", "digits"}},
                  {"--write-clusters", &options->writeClusters, "", "Put /clusters into the tracks file"},
                  {"--residuals", &options->residuals, "",
                   "Put /residuals and /clusters into the tracks file, for report and calibrate"},
                  {"--verify", &options->verify, "",
                   "Decode the archive in memory, and compare all columns with the clusters left after any truncation "
                   "and rejection"},
                  backendOption(options->backend),
                  threadsOption(options->backend),
                  {"--repeat", &options->repeat, "N", "Do the work N times and report the fastest", {}, 1, 1e6},
                  {"--stats", &options->stats, "FILE.json", "Write counts, sizes and the time of each stage"},
                  quietOption(options->quiet)},
      .run = [options] { runReco(*options); }};
  options->calibration.declareIn(command);
  options->match.declareIn(command);
  options->settings.declareIn(command);
  return command;
}

}  // namespace driftline
