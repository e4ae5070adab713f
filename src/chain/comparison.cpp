#include "chain/comparison.hpp"

#include <algorithm>
#include <span>

#include "archive/archive.hpp"
#include "chain/reconstruction.hpp"

namespace driftline {
namespace {

/// The records have no padding, and operator== would not tell 0 from -0.
template <class T>
bool haveSameBytes(const std::vector<T>& a, const std::vector<T>& b) {
  const auto first = std::as_bytes(std::span(a));
  const auto second = std::as_bytes(std::span(b));
  return std::equal(first.begin(), first.end(), second.begin(), second.end());
}

const char* differenceOf(const Reconstruction& a, const Reconstruction& b) {
  if (a.counts != b.counts) return "the counts of candidates differ";
  if (a.hitOffset != b.hitOffset || a.hits != b.hits || a.archiveHits != b.archiveHits) return "the hits differ";
  if (!haveSameBytes(a.floods, b.floods)) return "the floods differ";
  if (!haveSameBytes(a.tracks, b.tracks)) return "the tracks differ";
  if (!haveSameBytes(a.residuals, b.residuals)) return "the residuals differ";
  if (!haveSameBytes(a.collisions, b.collisions)) return "the collisions differ";
  if (!haveSameBytes(a.matches.tracks, b.matches.tracks) || a.matches.layerHits != b.matches.layerHits) {
    return "the global tracks differ";
  }
  if (!haveSameBytes(a.matches.vertices, b.matches.vertices)) return "the vertices differ";
  if (a.archive != b.archive) return "the archives differ";
  return "";
}

}  // namespace

ChainComparison compareChains(Queue& queue, Queue& reference, const Frame& frame) {
  Settings settings;
  settings.match.sources = matchedSources();
  Reconstruction actual;
  Reconstruction expected;
  reconstruct(queue, frame, settings, {.residuals = true}, actual);
  reconstruct(reference, frame, settings, {.residuals = true}, expected);
  ChainComparison comparison{differenceOf(actual, expected), expected.tracks.size()};
  if (!comparison.difference.empty()) return comparison;

  Frame restored;
  Frame restoredByReference;
  readArchive(queue, expected.archive, 0, restored);
  readArchive(reference, actual.archive, 0, restoredByReference);
  if (restored.clusters.size() != frame.clusters.size() || restored.clusters != restoredByReference.clusters) {
    comparison.difference = "the restored clusters differ";
  }
  return comparison;
}

}  // namespace driftline
