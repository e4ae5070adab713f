#include "simulation/simulation.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "detector/pad_numbers.hpp"
#include "simulation/cluster_response.hpp"
#include "simulation/crossings.hpp"
#include "simulation/digit_response.hpp"
#include "simulation/events.hpp"
#include "simulation/layer_response.hpp"
#include "simulation/transport.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

constexpr u64 maxFrameBins = std::numeric_limits<u32>::max() / unitsPerTimeBin;
constexpr u64 maxSimulatedDigits = 500'000'000;
constexpr u64 maxClouds = 100'000'000;

/// By sector, then row.
using RowClouds = std::vector<std::vector<std::vector<Cloud>>>;

struct LabelledCluster {
  Cluster cluster;
  std::array<i32, 2> particles;
  u8 sector;
};

Frame emptyFrame(const Detector& detector, const SimulationSettings& settings) {
  Frame frame{.detector = detector,
              .readout = settings.readout,
              .bz = settings.bz.value_or(detector.nominalBz),
              .fieldMap = settings.fieldMap,
              .distortionMap = settings.distortionMap};
  constexpr u64 tailBins = 8;  // holds the latest clusters whole
  const double bins = settings.readout == Readout::triggered ? static_cast<double>(binsOfOneDrift(detector) + tailBins)
                                                             : std::ceil(settings.lengthUs / detector.timeBin - 1e-6);
  if (bins > static_cast<double>(maxFrameBins)) {
    throw UsageError(
        fmt::format("the frame would be longer than the limit of {} time bins", withThousands(maxFrameBins)));
  }
  frame.timeBins = static_cast<u64>(bins);
  return frame;
}

void requireRoom(double clouds) {
  if (clouds <= static_cast<double>(maxClouds)) return;
  throw UsageError(
      fmt::format("the frame would have more than {} clusters; lower its multiplicity, rate, length or noise",
                  withThousands(maxClouds)));
}

/// Also follows the particles' descendants.
std::vector<TrueParticle> addParticles(SimulatedFrame& simulated, const SimulationSettings& settings,
                                       std::vector<Particle> particles, RowClouds& clouds,
                                       std::vector<LabelledCrossing>& forDigits) {
  const Frame& frame = simulated.frame;
  const Transport transport(frame.detector, settings);
  CrossingFinder finder(frame.detector, settings.distortionMap);
  std::vector<TrueParticle> truth;
  std::vector<PathPoint> path;
  std::vector<Crossing> crossings;
  double crossingCount = 0;
  for (u32 index = 0; index < particles.size(); ++index) {
    const Particle particle = particles[index];  // a copy, since the list grows
    Random random(settings.seed, Random::Use::particle, index);
    transport.follow(particle, random, path, particles);
    addLayerHits(particle, index, path, settings.seed, simulated);
    truth.push_back({particle, speciesOf(particle.pdg).charge});
    if (const auto entry = finder.find(path, crossings)) truth.back().entry = {entry->position, entry->momentum};
    crossingCount += static_cast<double>(crossings.size());
    requireRoom(crossingCount);
    for (const Crossing& crossing : crossings) {
      ionise(frame.detector, crossing, static_cast<i32>(index), particle.t0, random,
             clouds[crossing.sector][crossing.row]);
      if (settings.digits) forDigits.push_back({crossing, particle.t0, static_cast<i32>(index)});
    }
  }
  return truth;
}

void addNoise(const Frame& frame, const SimulationSettings& settings, RowClouds& clouds) {
  const Detector& detector = frame.detector;
  const auto bins = static_cast<double>(frame.timeBins);
  const double perPad = settings.noise * 1e-6 * bins;
  double pads = 0;
  for (const Module& module : detector.modules) {
    for (const PadRow& row : module.rows) pads += row.pads;
  }
  requireRoom(perPad * pads);
  Random random(settings.seed, Random::Use::noise);
  const double threshold = std::max(detector.electronics.thresholdAdc, 1.0);
  for (std::size_t sector = 0; sector < clouds.size(); ++sector) {
    for (std::size_t row = 0; row < clouds[sector].size(); ++row) {
      const u32 rowPads = detector.modules[sector].rows[row].pads;
      for (u64 left = random.poisson(perPad * rowPads); left > 0; --left) {
        clouds[sector][row].push_back({.time = random.uniform(0, bins - 1),
                                       .pad = static_cast<f32>(random.uniform(0, rowPads - 1)),
                                       .sigmaPad = 0.2F,
                                       .sigmaTime = static_cast<f32>(shapingWidth(detector)),
                                       .charge = static_cast<f32>(threshold * (4 + random.exponential(2)))});
      }
    }
  }
}

bool isDead(const SimulationSettings& settings, u32 sector, u32 row) {
  return std::ranges::any_of(settings.deadRows, [&](const DeadRows& dead) {
    return dead.sector.value_or(sector) == sector && row >= dead.first && row <= dead.last;
  });
}

std::vector<LabelledCluster> readOut(const Frame& frame, const SimulationSettings& settings, RowClouds clouds) {
  std::vector<LabelledCluster> clusters;
  for (u32 sector = 0; sector < clouds.size(); ++sector) {
    for (u32 row = 0; row < clouds[sector].size(); ++row) {
      std::vector<Cloud> own = std::move(clouds[sector][row]);
      if (own.empty() || isDead(settings, sector, row)) continue;
      mergeClouds(own);
      Random random(settings.seed, Random::Use::row, sector * maxRowsPerModule + row);
      const u32 pads = frame.detector.modules[sector].rows[row].pads;
      for (const Cloud& cloud : own) {
        if (auto cluster = measureCloud(cloud, frame.detector.electronics, pads, frame.timeBins, random)) {
          cluster->row = static_cast<u16>(row);
          clusters.push_back({*cluster, cloud.particles, static_cast<u8>(sector)});
        }
      }
    }
  }
  return clusters;
}

void addDigits(const SimulationSettings& settings, std::vector<LabelledCrossing> crossings, SimulatedFrame& simulated) {
  Frame& frame = simulated.frame;
  constexpr double digitsPerCrossing = 12;
  const double cells = PadNumbers(frame.detector).count() * static_cast<double>(frame.timeBins);
  if (cells * noiseOccupancy(frame.detector.electronics) + digitsPerCrossing * static_cast<double>(crossings.size()) >
      maxSimulatedDigits) {
    throw UsageError(fmt::format("the frame would have more than {} digits; lower its multiplicity, rate or length",
                                 withThousands(maxSimulatedDigits)));
  }
  const auto rowOf = [](const LabelledCrossing& own) {
    return own.crossing.sector * maxRowsPerModule + own.crossing.row;
  };
  std::ranges::stable_sort(crossings, {}, rowOf);
  DigitColumns& digits = frame.digits.emplace();
  for (u32 sector = 0; sector < frame.detector.modules.size(); ++sector) {
    for (u32 row = 0; row < frame.detector.modules[sector].rows.size(); ++row) {
      if (isDead(settings, sector, row)) continue;
      const u32 number = sector * maxRowsPerModule + row;
      const auto first = std::ranges::lower_bound(crossings, number, {}, rowOf);
      const auto end = std::ranges::upper_bound(crossings, number, {}, rowOf);
      Random random(settings.seed, Random::Use::digits, number);
      digitiseRow(frame.detector, sector, row, frame.timeBins, {first, end}, random, digits,
                  simulated.truth.digitParticles);
    }
  }
}

void store(const std::vector<LabelledCluster>& clusters, SimulatedFrame& simulated) {
  for (const auto& [cluster, particles, sector] : clusters) {
    simulated.frame.clusters.append(sector, static_cast<u8>(cluster.row), cluster);
    simulated.truth.clusterParticles.push_back(particles);
  }
}

}  // namespace

SimulatedFrame simulate(const Detector& detector, const SimulationSettings& settings) {
  return simulate(detector, settings, generateEvents(detector, settings));
}

SimulatedFrame simulate(const Detector& detector, const SimulationSettings& settings, std::vector<Particle> particles) {
  SimulatedFrame simulated{emptyFrame(detector, settings), {}};
  RowClouds clouds;
  for (const Module& module : detector.modules) clouds.emplace_back(module.rows.size());
  addNoise(simulated.frame, settings, clouds);
  std::vector<LabelledCrossing> forDigits;
  simulated.truth.particles = addParticles(simulated, settings, std::move(particles), clouds, forDigits);
  if (settings.digits) addDigits(settings, std::move(forDigits), simulated);
  std::vector<LabelledCluster> clusters = readOut(simulated.frame, settings, std::move(clouds));
  // A frame may have any order, so nothing should come to depend on the one that they were made in.
  Random random(settings.seed, Random::Use::order);
  std::ranges::shuffle(clusters, random.engine());
  store(clusters, simulated);
  return simulated;
}

}  // namespace driftline
