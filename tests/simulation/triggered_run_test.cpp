#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "detector/coordinates.hpp"
#include "detector/detector_file.hpp"
#include "detector/vector3.hpp"
#include "simulation/simulation.hpp"

namespace driftline {
namespace {

/// In the box, drift is along x, rows are stacked along y, and pad 24 of sector 0 is at z = -9.8.
class TriggeredRun : public testing::Test {
 protected:
  Vector3 clusterPosition(const Frame& frame, std::size_t i) const {
    const ClusterColumns& clusters = frame.clusters;
    return toGlobal(nominal, {clusters.sector[i], clusters.row[i], clusters.pad[i] / 64.0, clusters.time[i] / 64.0});
  }

  Vector3 meanPosition(const Frame& frame) const {
    Vector3 sum;
    for (std::size_t i = 0; i < frame.clusters.size(); ++i) sum = sum + clusterPosition(frame, i);
    return 1.0 / static_cast<double>(frame.clusters.size()) * sum;
  }

  Detector nominal = loadDetector(DRIFTLINE_SOURCE_DIR "/examples/box.toml");
  SimulationSettings pencil{.source = Source::beam,
                            .events = 20,
                            .beam = {.position = Vector3{5, 0, -9.8}, .spread = 0, .divergence = 0},
                            .noise = 0,
                            .secondaries = false};
};

struct PadSums {
  double samples = 0, adc = 0, squares = 0, time = 0;
};

/// Pad 24 of sector 0, by row.
std::map<u32, PadSums> sumsUnderBeam(const DigitColumns& digits) {
  std::map<u32, PadSums> sums;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (digits.sector[i] != 0 || digits.pad[i] != 24) continue;
    PadSums& own = sums[digits.row[i]];
    const double adc = digits.adc[i];
    own = {own.samples + 1, own.adc + adc, own.squares + adc * adc, own.time + adc * digits.time[i]};
  }
  return sums;
}

TEST_F(TriggeredRun, TheBeamCrossesEveryRowWhereItIsAimed) {
  const SimulatedFrame run = simulate(nominal, pencil);
  const Events& events = run.frame.events.value();
  ASSERT_EQ(events.size(), 20U);
  EXPECT_EQ(std::ranges::adjacent_find(events.timestamp, std::greater_equal{}), events.timestamp.end());
  EXPECT_NEAR(static_cast<double>(run.frame.clusters.size()), 20 * 28, 10);
  EXPECT_LT(length(meanPosition(run.frame) - Vector3{5, 0, -9.8}), 0.15);
  for (std::size_t i = 0; i < run.frame.clusters.size(); ++i) {
    EXPECT_EQ(run.truth.particles.at(run.truth.clusterParticles[i][0]).event, run.frame.clusters.event[i]);
  }
}

TEST_F(TriggeredRun, TheFieldLiesAlongTheDrift) {
  pencil.bz = 1;
  pencil.beam.momentum = 1;
  // A negative muon along +y in a field along +x is pushed towards +z, by y^2 / 2R over the 30 cm.
  const Vector3 mean = meanPosition(simulate(nominal, pencil).frame);
  EXPECT_NEAR(mean.z + 9.8, 30 * 30 / 3.0 / (2 * 333.6), 0.05);
  EXPECT_NEAR(mean.x, 5, 0.03);
}

TEST_F(TriggeredRun, CosmicsReachBothEndsOfTheDrift) {
  const Frame frame = simulate(nominal, {.source = Source::cosmics, .events = 400, .noise = 0}).frame;
  std::map<int, u32> inSlice;
  for (std::size_t i = 0; i < frame.clusters.size(); ++i)
    ++inSlice[static_cast<int>(clusterPosition(frame, i).x + 126) - 126];
  EXPECT_GT(std::min(inSlice[-25], inSlice[24]), 30U);
  EXPECT_EQ(inSlice[-27] + inSlice[26], 0U);
}

TEST_F(TriggeredRun, DistortionsMoveWhatIsReadOut) {
  Detector distorted = nominal;
  distorted.calibration.distortions =
      std::make_shared<DistortionGrid>(DistortionGrid{.x = {0, 10, 2}, .shifts = {{0, 0, 0}, {2, 0, -4}}});
  const Vector3 shift = meanPosition(simulate(distorted, pencil).frame) - meanPosition(simulate(nominal, pencil).frame);
  EXPECT_NEAR(shift.x, 1, 0.03);
  EXPECT_NEAR(shift.z, -2, 0.03);
}

TEST_F(TriggeredRun, PadsHaveTheirFlaws) {
  const PadNumbers numbers(nominal);
  PadCalibration& tables = pencil.pads.calibration;
  tables = {.gain = std::vector<f32>(numbers.count(), 1), .timeOffset = std::vector<f32>(numbers.count(), 0)};
  tables.gain[numbers.of(0, 1, 24)] = 3;
  tables.timeOffset[numbers.of(0, 2, 24)] = -4.5;
  pencil.pads.dead = {{0, 3, 24}};
  pencil.pads.hot = {{0, 4, 24}};
  pencil.digits = true;
  pencil.events = 60;
  auto sums = sumsUnderBeam(simulate(nominal, pencil).frame.digits.value());
  EXPECT_NEAR(sums[1].adc / sums[0].adc, 3, 0.9);
  EXPECT_NEAR(sums[2].time / sums[2].adc - sums[0].time / sums[0].adc, -4.5, 0.4);
  EXPECT_EQ(sums[3].samples, 0);
  EXPECT_GT(sums[4].samples, 60 * 50);
}

TEST_F(TriggeredRun, APedestalRunHasEveryCell) {
  SimulationSettings settings = presetSettings("pedestal");
  settings.events = 2;
  const u32 pads = PadNumbers(nominal).count();
  settings.pads = {.calibration = {.pedestal = std::vector<f32>(pads, 60.5)}, .dead = {{0, 3, 24}}};
  const Frame frame = simulate(nominal, settings).frame;
  ASSERT_EQ(frame.digits.value().size(), frame.timeBins * pads * 2);
  auto sums = sumsUnderBeam(*frame.digits);
  const auto variance = [](const PadSums& own) {
    return own.squares / own.samples - std::pow(own.adc / own.samples, 2);
  };
  EXPECT_NEAR(sums[0].adc / sums[0].samples, 60.5, 0.2);
  EXPECT_NEAR(variance(sums[0]), 1 + 1 / 12.0, 0.25);
  EXPECT_NEAR(variance(sums[3]), 0, 1e-6);
}

}  // namespace
}  // namespace driftline
