#include "simulation/events.hpp"

#include <fmt/core.h>

#include "detector/coordinates.hpp"
#include "detector/vector3.hpp"
#include "simulation/bounds.hpp"
#include "simulation/random.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

constexpr double etaRange = 1.5;
constexpr u64 maxParticles = 2'000'000;
constexpr u64 maxCollisions = 10'000'000;

/// For each charged particle.
constexpr double photonYield = 1.0;
constexpr double kaonShortYield = 0.04;
constexpr double lambdaYield = 0.02;

/// Charged particles in one unit of pseudorapidity.
double drawDensity(Source source, Random& random) {
  if (source == Source::leadLeadCentral) return 1900;
  if (source == Source::pp) return 7 * random.gamma(1.5) / 1.5;
  const double centrality = random.uniform();
  return 2000 * std::exp(-3.3 * centrality) * (1 - centrality * centrality);
}

i32 drawChargedSpecies(Random& random) {
  const double choice = random.uniform();
  const i32 sign = random.sign();
  if (choice < 0.81) return sign * pdg::pion;
  if (choice < 0.93) return sign * pdg::kaon;
  return sign * (choice < 0.99 ? pdg::proton : pdg::electron);
}

double drawTransverseMomentum(i32 code, Random& random) {
  // A few stiff particles are added, since resolutions at high momentum could not be measured on the natural tail.
  if (code != pdg::photon && random.chance(0.02)) return random.uniform(2, 20);
  // A thermal spectrum whose temperature fluctuates has a power-law tail.
  const double temperature = code == pdg::photon ? 0.09 : 0.19 + 0.25 * speciesOf(code).mass;
  const double thermal = temperature * random.gamma(2);
  return thermal * 7 / random.gamma(7);
}

void requireRoom(u64 particles) {
  if (particles <= maxParticles) return;
  throw UsageError(fmt::format("the frame would have more than {} particles; lower its multiplicity, rate or length",
                               withThousands(maxParticles)));
}

void addCollision(const Detector& detector, const SimulationSettings& settings, double t0, Random& random,
                  std::vector<Particle>& particles) {
  const Vector3 vertex{random.normal(0.005), random.normal(0.005),
                       random.normal(std::min(5.0, detector.driftLength / 20))};
  const double charged = 2 * etaRange * settings.multiplicity * drawDensity(settings.source, random);
  const auto add = [&](double mean, const auto& drawCode) {
    const u64 count = random.poisson(mean);
    requireRoom(particles.size() + count);
    for (u64 i = 0; i < count; ++i) {
      const i32 code = drawCode();
      const double phi = random.angle();
      const Vector3 perPt{std::cos(phi), std::sin(phi), std::sinh(random.uniform(-etaRange, etaRange))};
      particles.push_back({code, vertex, drawTransverseMomentum(code, random) * perPt, t0, true});
    }
  };
  add(charged, [&] { return drawChargedSpecies(random); });
  if (!settings.secondaries) return;
  add(photonYield * charged, [] { return pdg::photon; });
  add(kaonShortYield * charged, [] { return pdg::kaonShort; });
  add(lambdaYield * charged, [&] { return random.sign() * pdg::lambda; });
}

/// A muon that comes down along -y, with the sea-level distribution of zenith angles, through a random point of the
/// box.
Particle drawCosmicMuon(const Box& box, double t0, Random& random) {
  const double cosZenith = std::cbrt(1 - random.uniform());
  const double sinZenith = std::sqrt(1 - cosZenith * cosZenith);
  const double azimuth = random.angle();
  const Vector3 direction{sinZenith * std::cos(azimuth), -cosZenith, sinZenith * std::sin(azimuth)};
  Vector3 start{random.uniform(box.lowest.x, box.highest.x), random.uniform(box.lowest.y, box.highest.y),
                random.uniform(box.lowest.z, box.highest.z)};
  while (box.gapTo(start) < 0) start = start - direction;
  const double momentum = 0.5 + 4 * (1 / std::sqrt(1 - 0.999 * random.uniform()) - 1);
  return {random.sign() * pdg::muon, start, momentum * direction, t0, false};
}

std::vector<double> drawEventTimes(const Detector& detector, const SimulationSettings& settings, Random& random) {
  const double perEvent = settings.source == Source::cosmics ? settings.multiplicity : 1;
  if (settings.readout == Readout::triggered) {
    return std::vector<double>(static_cast<std::size_t>(std::ceil(perEvent)), 0.0);
  }
  const double first = -static_cast<double>(binsOfOneDrift(detector));
  const double end = settings.lengthUs / detector.timeBin;
  const double expected = perEvent * settings.rateKhz / 1000 * (end - first) * detector.timeBin;
  if (expected > static_cast<double>(maxCollisions)) {
    throw UsageError(fmt::format("the frame would have more than {} events; lower its rate or length",
                                 withThousands(maxCollisions)));
  }
  std::vector<double> times(random.poisson(expected));
  for (double& time : times) time = random.uniform(first, end);
  std::ranges::sort(times);
  return times;
}

}  // namespace

std::vector<Particle> generateEvents(const Detector& detector, const SimulationSettings& settings) {
  Random random(settings.seed, Random::Use::events);
  const Box box = detectorBox(detector);
  std::vector<Particle> particles;
  for (const double t0 : drawEventTimes(detector, settings, random)) {
    if (settings.source == Source::cosmics) {
      requireRoom(particles.size() + 1);
      particles.push_back(drawCosmicMuon(box, t0, random));
    } else {
      addCollision(detector, settings, t0, random, particles);
    }
  }
  return particles;
}

}  // namespace driftline
