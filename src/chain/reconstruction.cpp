#include "chain/reconstruction.hpp"

#include "archive/archive.hpp"
#include "chain/stage_clock.hpp"
#include "stages/cluster/cluster.hpp"
#include "stages/dedx/dedx.hpp"
#include "stages/fit/fit.hpp"
#include "stages/fit/residuals.hpp"
#include "stages/grid/grid.hpp"
#include "stages/match/match.hpp"
#include "stages/merge/merge.hpp"
#include "stages/order/order.hpp"
#include "stages/report/report.hpp"
#include "stages/sweep/sweep.hpp"
#include "stages/timing/timing.hpp"
#include "stages/track/track.hpp"
#include "support/settings_text.hpp"

namespace driftline {
namespace {

FittedTracks findTracks(Queue& queue, const Frame& frame, const OrderedClusters& ordered, const Settings& settings,
                        WantedOutputs wanted, StageClock& clock, Reconstruction& result) {
  const f32 nominalMomentum = settings.fit.nominalMomentum;
  const DeviceConditions conditions(queue, frame);
  const GriddedHits hits = gridHits(queue, conditions, ordered);
  clock.lap("grid");

  Candidates candidates = findSegments(queue, conditions, hits, settings.track, nominalMomentum, result.counts);
  clock.lap("track");

  guessTimes(queue, conditions, ordered, settings.timing, nominalMomentum, candidates);
  fitCandidates(queue, conditions, ordered, hits.marks, settings.fit, FitTurn::segments, candidates, result.counts);
  clock.lap("segment_fit");

  candidates = mergeSegments(queue, conditions, ordered, candidates, settings.merge, result.counts);
  clock.lap("merge");

  guessTimes(queue, conditions, ordered, settings.timing, nominalMomentum, candidates);
  queue.download(findCollisions(queue, conditions, ordered, settings.timing, nominalMomentum, candidates),
                 result.collisions);
  clock.lap("timing");

  const auto charges =
      fitCandidates(queue, conditions, ordered, hits.marks, settings.fit, FitTurn::tracks, candidates, result.counts);
  clock.lap("fit");

  if (wanted.residuals) {
    queue.download(measureResiduals(queue, conditions, ordered, hits.marks, settings.fit, candidates),
                   result.residuals);
    clock.lap("residuals");
  }

  const auto ionisations = estimateDedx(queue, conditions.view().medium, candidates, charges, settings.dedx);
  clock.lap("dedx");

  linkLegs(queue, conditions, ordered, settings.merge, candidates, result.counts);
  FittedTracks tracks;
  tracks.lists =
      sweepSteepEnds(queue, conditions, ordered, hits, candidates, settings.sweep, nominalMomentum, result.counts);
  clock.lap("loopers");

  tracks.tracks = reportTracks(queue, conditions, ordered, candidates, ionisations, nominalMomentum, settings.fit.mass);
  clock.lap("report");

  if (settings.match.sources.empty()) {
    result.matches = {};
  } else {
    const TpcTracks tpc{ordered.clusters, candidates.lists.view(), candidates.estimates,
                        tracks.tracks,    nominalMomentum,         settings.timing.vertexSpread};
    matchLayers(queue, frame, conditions, tpc, settings.match, result.matches, result.counts);
    clock.lap("match");
  }
  return tracks;
}

void archive(Queue& queue, const Frame& frame, const OrderedClusters& ordered, const FittedTracks& tracks,
             Settings settings, bool withHits, Reconstruction& result) {
  const ArchiveSummary summary = writeArchive(queue, frame, ordered, tracks, settings.compress,
                                              formatSettings(describe(settings)), result.archive);
  result.clustersStored = summary.clustersStored;
  if (settings.compress.reject != rejectNone) {
    addCount(result.counts, "rejected_on_tracks", summary.rejectedOnTracks);
    addCount(result.counts, "rejected_unattached", summary.rejectedUnattached);
  }
  if (withHits) queue.download(summary.hits.empty() ? tracks.lists.hits : summary.hits, result.archiveHits);
}

bool needsTracks(const Settings& settings, WantedOutputs wanted) {
  return wanted.tracks || !wanted.archive || settings.compress.trackModel || settings.compress.reject != rejectNone ||
         !settings.match.sources.empty();
}

FittedTracks noTracks(Queue& queue, Reconstruction& result) {
  result.collisions.clear();
  result.matches = {};
  return {{queue.allocateFilled<u32>(1, 0), queue.allocate<u32>(0)}, queue.allocate<Track>(0)};
}

/// Tracking sees `frame`, in which noisy pads count as dead. The archive records the tables of `input`.
void fromClusters(Queue& queue, const Frame& input, const Frame& frame, const OrderedClusters& ordered,
                  const Settings& settings, WantedOutputs wanted, StageClock& clock, Reconstruction& result) {
  result.clusters = ordered.clusters.size();
  const FittedTracks tracks = needsTracks(settings, wanted)
                                  ? findTracks(queue, frame, ordered, settings, wanted, clock, result)
                                  : noTracks(queue, result);

  if (wanted.archive) {
    archive(queue, input, ordered, tracks, settings, wanted.tracks, result);
    clock.lap("compress");
  } else {
    result.archive.clear();
    result.clustersStored = 0;
  }
  if (!wanted.archive || !wanted.tracks) result.archiveHits.clear();

  queue.download(tracks.tracks, result.tracks);
  if (wanted.tracks) {
    queue.download(tracks.lists.offset, result.hitOffset);
    queue.download(inputIndices(queue, ordered, tracks.lists.hits), result.hits);
  } else {
    result.hitOffset.clear();
    result.hits.clear();
  }
}

}  // namespace

void reconstruct(Queue& queue, const Frame& frame, const Settings& settings, WantedOutputs wanted,
                 Reconstruction& result) {
  StageClock clock(queue, result.seconds);
  result.counts.clear();
  result.residuals.clear();
  if (frame.digits) {
    FoundClusters found = findClusters(queue, frame, settings.cluster, result.counts);
    clock.lap("cluster");
    fromClusters(queue, frame, withoutDigits(frame, std::move(found.masked)), found.ordered, settings, wanted, clock,
                 result);
    queue.download(wanted.tracks ? found.ordered.clusters.view() : Span<const Cluster>(), result.foundClusters);
  } else {
    const OrderedClusters ordered = orderClusters(queue, frame);
    clock.lap("order");
    fromClusters(queue, frame, frame, ordered, settings, wanted, clock, result);
    result.foundClusters.clear();
  }
  clock.lap("download");
  clock.total();
}

}  // namespace driftline
