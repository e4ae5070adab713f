// Whole collisions against the simulator's truth.
#include <gtest/gtest.h>

#include "chain/reconstructed.hpp"
#include "simulation/true_maps.hpp"

namespace driftline {
namespace {

SimulatedFrame collision(const std::string& detector, double multiplicity, std::optional<double> bz = {}) {
  return simulate(loadDetector(detector), {.multiplicity = multiplicity, .bz = bz});
}

void expectFoundWell(const Reconstructed& run) {
  EXPECT_GT(run.score.findablePrimaries, 80U);
  EXPECT_GT(run.score.efficiency(), 0.975);
  EXPECT_LT(run.score.fakeRate(), 0.02);
  EXPECT_LT(run.score.cloneRate(), 0.03);
}

/// `value(track, truth)` for each found particle from the first `count`.
template <class Value>
std::vector<double> overTracks(const Reconstructed& run, std::size_t count, Value value) {
  std::vector<double> values;
  for (std::size_t particle = 0; particle < count; ++particle) {
    if (run.found(particle)) values.push_back(value(run.trackOf(particle), run.simulated.truth.particles[particle]));
  }
  EXPECT_GT(values.size(), count * 95 / 100);
  return values;
}

double relativePtError(const Track& track, const TrueParticle& truth) {
  return double{track.inner.qOverPt} * truth.charge * transverse(truth.entry.value_or(TrueState{}).momentum) - 1;
}

TEST(Quality, FindsTracksInEveryDetector) {
  for (const char* detector : {"alice", "alice-run1", "star", "sphenix"}) {
    SCOPED_TRACE(detector);
    expectFoundWell(Reconstructed(collision(detector, 0.04)));
  }
}

TEST(Quality, FindsTracksInAReversedFieldAndInNone) {
  expectFoundWell(Reconstructed(collision("alice", 0.04, -0.5)));
  expectFoundWell(Reconstructed(collision("alice", 0.04, 0)));
}

TEST(Quality, MeasuresMomentumAndVertexWithHonestErrors) {
  for (const double bz : {0.5, -0.5}) {
    SimulationSettings settings = quietSettings();
    settings.bz = bz;
    const Reconstructed run(simulate(loadDetector("alice"), settings, fanOfPions(300, 1)));
    const std::vector<double> errors = overTracks(run, 300, relativePtError);
    EXPECT_NEAR(median(errors), 0, 0.002);
    EXPECT_LT(widthOf(errors), 0.012);
    const auto pullWidth = [&](auto pull) { return widthOf(overTracks(run, 300, pull)); };
    EXPECT_NEAR(pullWidth([](const Track& t, const TrueParticle& p) {
                  return relativePtError(t, p) / std::sqrt(t.inner.covariance[14]);
                }),
                0.95, 0.25);
    EXPECT_NEAR(
        pullWidth([](const Track& t, const TrueParticle&) { return t.beam.y / std::sqrt(t.beam.covariance[0]); }), 0.95,
        0.25);
    EXPECT_NEAR(
        pullWidth([](const Track& t, const TrueParticle&) { return t.beam.z / std::sqrt(t.beam.covariance[2]); }), 0.95,
        0.25);
    const Track& track = run.trackOf(0);
    EXPECT_EQ(track.status, statusHasBeamState);
    EXPECT_NEAR(track.inner.x, 86, 4);
    EXPECT_NEAR(track.outer.x, 243, 4);
    EXPECT_EQ(track.degreesOfFreedom, 2 * static_cast<i32>(run.hitsOf(run.score.bestTrack[0]).size()) - 5);
  }
}

TEST(Quality, HalfPrecisionCostsNothing) {
  Settings single;
  single.fit.halfPrecision = false;
  const SimulatedFrame frame = simulate(loadDetector("alice"), quietSettings(), fanOfPions(100, 1));
  const Reconstructed inHalves(frame);
  const Reconstructed inSingles(frame, single);
  std::vector<double> shifts;
  for (std::size_t particle = 0; particle < 100; ++particle) {
    const PlaneState& exact = inSingles.trackOf(particle).inner;
    shifts.push_back(std::abs(inHalves.trackOf(particle).inner.qOverPt - exact.qOverPt) /
                     std::sqrt(exact.covariance[14]));
  }
  EXPECT_LT(median(shifts), 0.01);
  EXPECT_GT(std::ranges::max(shifts), 0);
}

TEST(Quality, MapsUndoTheirDistortions) {
  const Detector detector = loadDetector("alice");
  SimulationSettings settings = quietSettings();
  settings.fieldMap = exampleFieldMap(detector, detector.nominalBz);
  settings.distortionMap = exampleDistortionMap(detector, 1);
  SimulatedFrame frame = simulate(detector, settings, fanOfPions(200, 1));
  const auto impact = [](const Track& track, const TrueParticle&) { return std::abs(track.beam.y); };

  const Reconstructed plain(simulate(detector, quietSettings(), fanOfPions(200, 1)));
  const Reconstructed corrected(frame);
  EXPECT_NEAR(median(overTracks(corrected, 200, relativePtError)), 0, 0.002);
  EXPECT_LT(widthOf(overTracks(corrected, 200, relativePtError)),
            1.3 * widthOf(overTracks(plain, 200, relativePtError)));
  EXPECT_LT(median(overTracks(corrected, 200, impact)), 1.3 * median(overTracks(plain, 200, impact)));

  frame.frame.distortionMap.reset();
  EXPECT_GT(median(overTracks(Reconstructed(frame), 200, impact)), 1.5 * median(overTracks(plain, 200, impact)));
}

TEST(Quality, FindsCollisionsFromBothSides) {
  std::vector<Particle> particles;
  const struct {
    double t0, z;
    u32 tracks;
  } collisions[] = {{100, 6, 40}, {230, -4, 90}, {420, 1, 24}};
  for (const auto& one : collisions) {
    for (Particle particle : fanOfPions(one.tracks, 0.8)) {
      particle.t0 = one.t0;
      particle.vertex = {0.4, -0.3, one.z};
      particles.push_back(particle);
    }
  }
  Particle cosmic{.pdg = pdg::muon, .vertex = {60, 270, 100}, .momentum = {0, -20, 0.5}, .t0 = 225, .primary = false};
  particles.push_back(cosmic);
  SimulationSettings settings = quietSettings();
  settings.readout = Readout::continuous;
  const Reconstructed run(simulate(loadDetector("alice"), settings, particles));

  ASSERT_EQ(run.result.collisions.size(), 3U);
  for (std::size_t i = 0; i < 3; ++i) {
    const Collision& found = run.result.collisions[i];
    EXPECT_NEAR(static_cast<double>(found.ticks) / unitsPerTimeBin, collisions[i].t0, 0.5);
    EXPECT_NEAR(found.x, 0.4, 0.25);
    EXPECT_NEAR(found.y, -0.3, 0.25);
    EXPECT_NEAR(found.z, collisions[i].z, 0.25);
  }
  EXPECT_LT(widthOf(overTracks(run, particles.size() - 1,
                               [](const Track& t, const TrueParticle& p) { return t.t0 - p.birth.t0; })),
            0.5);
  const Track& stray = run.trackOf(particles.size() - 1);
  EXPECT_EQ(stray.collision, -1);
  EXPECT_GT(stray.t0Error, 50);
  EXPECT_LT(stray.t0Earliest, 225);
  EXPECT_GT(stray.t0Latest, 225);
}

TEST(Quality, TellsProtonsFromPions) {
  std::vector<Particle> particles = fanOfPions(120, 0.55);
  for (std::size_t i = 0; i < particles.size(); i += 3) particles[i].pdg = pdg::proton;
  const SimulatedFrame frame = simulate(loadDetector("alice"), quietSettings(), particles);
  const auto medianOf = [](const Reconstructed& run, std::size_t first, auto value) {
    std::vector<double> values;
    for (std::size_t i = first; i < 120; i += 3) values.push_back(value(run.trackOf(i).ionisation));
    return median(values);
  };
  const auto dedx = [](const Ionisation& one) { return one.dedx; };
  const Reconstructed first(frame);
  EXPECT_GT(medianOf(first, 0, dedx), 2.2 * medianOf(first, 1, dedx));

  Settings calibrated;
  calibrated.dedx.minimum = static_cast<f32>(medianOf(first, 1, dedx));
  const Reconstructed run(frame, calibrated);
  EXPECT_NEAR(medianOf(run, 1, [](const Ionisation& one) { return one.sigmas[1]; }), 0, 1);
  EXPECT_LT(medianOf(run, 1, [](const Ionisation& one) { return one.sigmas[3]; }), -10);
  EXPECT_NEAR(medianOf(run, 0, [](const Ionisation& one) { return one.sigmas[3]; }), 0, 3);
  EXPECT_GT(medianOf(run, 0, [](const Ionisation& one) { return one.sigmas[1]; }), 10);
}

TEST(Quality, CountsAddUp) {
  const Reconstructed run(collision("alice", 0.02));
  EXPECT_GT(run.count("seeds_with_too_few_hits") + run.count("seeds_whose_hits_went_to_others"), 0U);
  EXPECT_EQ(run.count("segments") - run.count("segments_joined") - run.count("fits_failed"), run.result.tracks.size());
}

}  // namespace
}  // namespace driftline
