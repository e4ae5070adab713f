#include <fmt/format.h>

#include <limits>
#include <memory>

#include "commands.hpp"
#include "detector/detector_file.hpp"
#include "io/frame_file.hpp"
#include "simulation/simulation.hpp"
#include "simulation/true_maps.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

struct SimulateOptions {
  std::string output, readout;
  std::string preset = "pp";
  std::string detector = "alice";
  std::optional<double> bz, rateKhz, lengthUs;
  double multiplicity = 1;
  double noise = 1;
  u32 seed = 1;
  bool digits = false;
  bool maps = false;
  bool quiet = false;
};

SimulationSettings settingsFrom(const SimulateOptions& options, const Detector& detector) {
  SimulationSettings settings = presetSettings(options.preset);
  settings.readout = readoutNamed(options.readout).value_or(settings.readout);
  if (settings.readout == Readout::triggered && (options.rateKhz || options.lengthUs)) {
    throw UsageError("--rate-khz and --length-us need --readout continuous");
  }
  settings.rateKhz = options.rateKhz.value_or(settings.rateKhz);
  settings.lengthUs = options.lengthUs.value_or(settings.lengthUs);
  settings.multiplicity = options.multiplicity;
  settings.noise = options.noise;
  settings.digits = options.digits;
  settings.seed = options.seed;
  settings.bz = options.bz;
  if (options.maps) {
    settings.fieldMap = exampleFieldMap(detector, options.bz.value_or(detector.nominalBz));
    settings.distortionMap = exampleDistortionMap(detector, 1);
  }
  return settings;
}

void runSimulate(const SimulateOptions& options) {
  refuseOverlap({detectorFilePath(options.detector)}, {options.output});
  const Detector detector = loadDetector(options.detector);
  const SimulationSettings settings = settingsFrom(options, detector);
  OutputFile output(options.output);
  const SimulatedFrame simulated = simulate(detector, settings);
  writeSimulatedFrame(output, simulated);
  output.commit();
  if (options.quiet) return;
  const Frame& frame = simulated.frame;
  printLine("frame",
            fmt::format("{}: {} from {}, {}, {}, {} T", options.output, counted(frame.clusters.size(), "cluster"),
                        counted(simulated.truth.particles.size(), "particle"), detector.name,
                        readoutName(frame.readout), frame.bz));
  if (frame.digits) printLine("digits", withThousands(frame.digits->size()));
}

}  // namespace

Command simulateCommand() {
  const auto options = std::make_shared<SimulateOptions>();
  const std::vector<std::string_view> presets = presetNames();
  return {
      .name = "simulate",
      .summary = "Make a frame of clusters and digits, with the truth",
      .examples =
          "  driftline simulate -o frame.h5\n"
          "  driftline simulate --preset pbpb-central --multiplicity 0.1 --detector star -o frame.h5\n"
          "  driftline simulate --preset cosmics --bz 0 --seed 7 -o frame.h5",
      .options =
          {{.names = "-o,--output",
            .target = &options->output,
            .valueName = "FRAME.h5",
            .help = "The frame to write",
            .required = true},
           {"--preset",
            &options->preset,
            "",
            "What makes the particles; default: pp",
            {presets.begin(), presets.end()}},
           {"--detector", &options->detector, "NAME|FILE",
            fmt::format("{} or a TOML file; default: alice", fmt::join(builtInDetectorNames(), ", "))},
           {"--bz", &options->bz, "TESLA", "Default: the detector's nominal field", {}, -maxFieldTesla, maxFieldTesla},
           {"--readout", &options->readout, "", "Default: the preset's", {"triggered", "continuous"}},
           {"--multiplicity",
            &options->multiplicity,
            "FACTOR",
            "Scales the number of particles; default: 1",
            {},
            0,
            1e6},
           {"--rate-khz", &options->rateKhz, "RATE", "Of collisions or muons; default: the preset's", {}, 0, 1e6},
           {"--length-us", &options->lengthUs, "TIME", "Of a continuous frame; default: 300", {}, 1, 1e8},
           {"--noise", &options->noise, "N", "Noise pulses in a million cells; default: 1", {}, 0, 1e5},
           {"--digits", &options->digits, "", "Add ADC samples, simulated electron by electron"},
           {"--maps", &options->maps, "", "Add a non-uniform field and distortions of up to 1 cm, with their maps"},
           {"--seed", &options->seed, "N", "Default: 1", {}, 0, std::numeric_limits<u32>::max()},
           quietOption(options->quiet)},
      .run = [options] { runSimulate(*options); }};
}

}  // namespace driftline
