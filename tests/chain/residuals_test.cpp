#include <gtest/gtest.h>

#include <map>
#include <random>

#include "chain/reconstructed.hpp"
#include "detector/vector3.hpp"
#include "portable/maths.hpp"

namespace driftline {
namespace {

std::vector<Residual> residualsOf(const Frame& frame, const Settings& settings = {}) {
  Reconstruction result;
  reconstruct(*openQueue("cpu", 1), frame, settings, {.tracks = true, .archive = false, .residuals = true}, result);
  return result.residuals;
}

Frame fanInAlice(u32 count, const SimulationSettings& settings = quietSettings()) {
  return simulate(loadDetector("alice"), settings, fanOfPions(count, 0.8)).frame;
}

Residual crossingOfRow(const std::vector<Residual>& residuals, u32 row) {
  const auto found = std::ranges::find(residuals, row, &Residual::row);
  return residuals.at(static_cast<std::size_t>(found - residuals.begin()));
}

void expectPulls(const std::vector<Residual>& residuals, double lowestWidth, double highestWidth) {
  std::vector<double> inU;
  std::vector<double> inZ;
  for (const Residual& one : residuals) {
    if (one.kind != crossingFitted) continue;
    inU.push_back(one.du / std::hypot(one.trackSigmaU, one.hitSigmaU));
    inZ.push_back(one.dz / std::hypot(one.trackSigmaZ, one.hitSigmaZ));
  }
  ASSERT_GT(inU.size(), 10000U);
  for (const auto& pulls : {inU, inZ}) {
    EXPECT_NEAR(median(pulls), 0, 0.03);
    EXPECT_GT(widthOf(pulls), lowestWidth);
    EXPECT_LT(widthOf(pulls), highestWidth);
  }
}

// The errors of clusters leave room for tails, which lone tracks lack.
TEST(Residuals, PullsOfSimulatedClustersAreCentredAndNoWiderThanOne) {
  expectPulls(residualsOf(fanInAlice(100)), 0.65, 1.03);
}

// On tracks this short, a prediction that had seen its own cluster would make the pulls much narrower.
TEST(Residuals, PullsHaveWidthOneIfClustersScatterAsTheirErrorsSay) {
  SimulationSettings straight = quietSettings();
  straight.bz = 0;
  straight.scattering = false;
  straight.deadRows = {{.first = 14, .last = 151, .sector = {}}};
  Settings settings;
  settings.fit.nominalMomentum = 1e4;
  std::vector<Residual> all;
  std::mt19937 engine(1);
  std::normal_distribution<double> gauss;
  for (straight.seed = 1; straight.seed <= 10; ++straight.seed) {
    const std::vector<Particle> pions = fanOfPions(100, 5);
    auto [frame, truth] = simulate(loadDetector("alice"), straight, pions);
    std::vector<Point> points(frame.clusters.size());
    for (const Residual& one : residualsOf(frame, settings)) {
      if (one.cluster == noIndex) continue;
      const Vector3 p = pions.at(static_cast<std::size_t>(truth.clusterParticles[one.cluster][0])).momentum;
      const Module& module = frame.detector.modules[frame.clusters.sector[one.cluster]];
      const double reach = module.rows[frame.clusters.row[one.cluster]].position / dot(p, module.acrossRows);
      const double left = one.hitSigmaU / std::hypot(1, one.tanPhi);
      const double inZ = std::sqrt(square(one.hitSigmaZ) - std::pow(one.tanLambda * one.tanPhi * left, 2));
      const double aside = left * gauss(engine) / transverse(p);
      points[one.cluster] = {static_cast<f32>(reach * p.x - aside * p.y), static_cast<f32>(reach * p.y + aside * p.x),
                             static_cast<f32>(reach * p.z + inZ * gauss(engine))};
    }
    frame.points = points;
    std::ranges::copy(residualsOf(frame, settings), std::back_inserter(all));
  }
  expectPulls(all, 0.97, 1.03);
}

TEST(Residuals, AMovedClusterDoesNotMoveItsPredictionEvenAsAnOutlier) {
  for (const double dip : {0.3, -0.3}) {
    const Frame frame = simulate(loadDetector("alice"), quietSettings(), {pionFrom({}, 2, 0.2, dip)}).frame;
    const Residual before = residualsOf(frame).at(40);
    ASSERT_EQ(before.kind, crossingFitted);
    const Detector& detector = frame.detector;
    const PadRow& row =
        detector.modules[frame.clusters.sector[before.cluster]].rows[frame.clusters.row[before.cluster]];
    for (const auto& [units, kind] : {std::pair{8, crossingFitted}, std::pair{96, crossingOutlier}}) {
      Frame moved = frame;
      moved.clusters.pad[before.cluster] += static_cast<u16>(units);
      moved.clusters.time[before.cluster] += static_cast<u32>(units);
      const Residual after = crossingOfRow(residualsOf(moved), before.row);
      EXPECT_EQ(after.kind, kind);
      EXPECT_EQ(after.cluster, before.cluster);
      EXPECT_NEAR(after.pad, before.pad, 0.004);
      EXPECT_NEAR(after.drift, before.drift, 0.002);
      EXPECT_NEAR(after.du - before.du, units / 64. * row.padWidth, 0.002);
      EXPECT_NEAR(after.dz - before.dz, -std::copysign(units / 64. * detector.timeBin * detector.driftVelocity, dip),
                  0.002);
    }
  }
}

TEST(Residuals, EmptyRowsDeadPadsAndGapsAreToldApart) {
  SimulationSettings settings = quietSettings();
  settings.deadRows = {{.first = 70, .last = 71, .sector = {}}};
  Frame frame = fanInAlice(100, settings);
  for (u8 sector = 0; sector < 36; ++sector) {
    for (u32 pad = 0; pad < frame.detector.modules[sector].rows[71].pads; ++pad) {
      frame.deadPads.push_back({sector, 71, static_cast<u16>(pad)});
    }
  }
  std::map<u32, std::map<u32, u32>> kindsByRow;
  std::map<u32, u32> kinds;
  const std::vector<Residual> residuals = residualsOf(frame);
  for (const Residual& one : residuals) {
    ++kindsByRow[one.row % 152][one.kind];
    ++kinds[one.kind];
    EXPECT_EQ(one.cluster == noIndex, one.kind >= crossingEmpty);
  }
  EXPECT_GT(kindsByRow[70][crossingEmpty], 80U);
  EXPECT_EQ(kindsByRow[70][crossingDead] + kindsByRow[70][crossingFitted], 0U);
  EXPECT_EQ(kinds[crossingDead], kindsByRow[71][crossingDead]);
  EXPECT_GT(kinds[crossingDead], 80U);
  EXPECT_GT(kinds[crossingOutside], 300U);
  EXPECT_LT(kinds[crossingEmpty] - kindsByRow[70][crossingEmpty], residuals.size() / 100);
}

}  // namespace
}  // namespace driftline
