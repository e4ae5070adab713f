// A simulated frame, reconstructed with matching and compared with its truth.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "backends/backends.hpp"
#include "chain/reconstruction.hpp"
#include "simulation/simulation.hpp"
#include "support/scorer.hpp"
#include "support/values.hpp"

namespace driftline {

inline double ptOf(const TrueParticle& particle) {
  return std::hypot(particle.birth.momentum.x, particle.birth.momentum.y);
}

struct MatchedFrame {
  SimulatedFrame simulated;
  Reconstruction result;
  Score score;

  explicit MatchedFrame(SimulatedFrame frame, SourceMask sources = matchedSources(), Queue* queue = nullptr)
      : simulated(std::move(frame)) {
    Settings settings;
    settings.match.sources = sources;
    const auto own = openQueue("cpu", 1);
    reconstruct(queue != nullptr ? *queue : *own, simulated.frame, settings, {.archive = false}, result);
    score = scoreTracks(simulated, result.hitOffset, result.hits);
  }

  std::size_t layers() const { return simulated.frame.detector.layers.size(); }

  std::span<const u32> hitsOf(const GlobalTrack& track) const {
    const auto row = static_cast<std::size_t>(&track - result.matches.tracks.data());
    return std::span(result.matches.layerHits).subspan(row * layers(), layers());
  }

  /// Null if the particle's best TPC track has none.
  const GlobalTrack* trackOf(u32 particle) const {
    const std::vector<GlobalTrack>& tracks = result.matches.tracks;
    const auto found = std::ranges::find(tracks, score.bestTrack[particle], [](auto& one) { return one.id.index(); });
    return found == tracks.end() ? nullptr : &*found;
  }

  /// A primary above 0.3 GeV/c with a TPC track of half the rows or more.
  bool isJudged(u32 index) const {
    const TrueParticle& particle = simulated.truth.particles[index];
    const u32 track = score.bestTrack[index];
    return particle.birth.primary && ptOf(particle) > 0.3 && track != noIndex &&
           2 * (result.hitOffset[track + 1] - result.hitOffset[track]) >
               simulated.frame.detector.modules[0].rows.size();
  }

  /// Of the judged particles' global tracks, for which `value` is not NaN.
  std::vector<double> collect(const std::function<double(const GlobalTrack&, const TrueParticle&)>& value) const {
    std::vector<double> values;
    for (u32 index = 0; index < simulated.truth.particles.size(); ++index) {
      const GlobalTrack* track = isJudged(index) ? trackOf(index) : nullptr;
      if (track != nullptr) values.push_back(value(*track, simulated.truth.particles[index]));
    }
    std::erase_if(values, [](double one) { return std::isnan(one); });
    return values;
  }

  struct Shares {
    double efficiency, purity;
  };

  /// The hits rightly given to judged particles on layers `first` to `last`: of those that they left, and of all that
  /// they were given.
  Shares sharesOn(u32 first, u32 last) const {
    const std::vector<i32>& owners = simulated.truth.layerHitParticles;
    double left = 0;
    for (std::size_t hit = 0; hit < owners.size(); ++hit) {
      const u32 layer = simulated.frame.layerHits.layer[hit];
      if (layer >= first && layer <= last && isJudged(static_cast<u32>(owners[hit]))) ++left;
    }
    double given = 0;
    double right = 0;
    for (u32 particle = 0; particle < simulated.truth.particles.size(); ++particle) {
      const GlobalTrack* track = isJudged(particle) ? trackOf(particle) : nullptr;
      if (track == nullptr) continue;
      for (const u32 hit : hitsOf(*track).subspan(first, last - first + 1)) {
        if (hit == noIndex) continue;
        ++given;
        if (owners[hit] == static_cast<i32>(particle)) ++right;
      }
    }
    return {right / left, right / given};
  }
};

}  // namespace driftline
