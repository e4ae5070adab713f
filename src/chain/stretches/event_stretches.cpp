#include "chain/stretches/event_stretches.hpp"

#include "chain/event_chain.hpp"
#include "chain/stretches/cuts.hpp"
#include "chain/whole_frame.hpp"
#include "event/events.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

/// Turns the indices of one stretch's result into those of the frame. `summary` has all stretches before it.
void continueNumbering(const Reconstruction& summary, const std::vector<u32>& source, u32 firstEvent, u32 firstHit,
                       Reconstruction& piece) {
  const auto firstTrack = static_cast<u32>(summary.totals.tracks);
  const auto inFrame = [&](u32 cluster) { return source.empty() ? summary.clusters + cluster : source[cluster]; };
  for (Track& track : piece.tracks) track.previousLeg += track.previousLeg < 0 ? 0 : asSigned(firstTrack);
  for (u32& offset : piece.hitOffset) offset += firstHit;
  for (u32& hit : piece.hits) hit = inFrame(hit);
  for (u32& hit : piece.archiveHits) hit += hit == noIndex ? 0 : static_cast<u32>(summary.clustersStored);
  for (Residual& residual : piece.residuals) {
    residual.track += firstTrack;
    if (residual.cluster != noIndex) residual.cluster = inFrame(residual.cluster);
  }
  for (u32& event : piece.foundEvents) event += firstEvent;
  for (Flood& flood : piece.floods) flood.event += firstEvent;
}

class EventStretches {
 public:
  explicit EventStretches(const StretchJob& job)
      : job_(job),
        header_(job.source.header()),
        frame_(header_),
        rows_(job.scratchFolder),
        joiner_(job.archiveJoiner()) {}

  void run() {
    requireTriggeredEvents(header_, job_.settings);
    sortSourceRows(job_.source, job_.plan, rows_);
    job_.clock.lap(filesLap);
    const u64 layerHits = job_.source.size().layerHits;
    const auto load = [&](u64 from, u64 to) {
      const u64 rows = rows_.counts().between(from, to);
      return (header_.digits ? job_.plan.loadOfDigits(rows) : rows) + layerHits;
    };
    const u64 together = rows_.counts().cellWidth();
    const std::vector<Cut> cuts = cutByCounts(
        rows_.counts(), {}, load, job_.plan,
        together == 1 ? "an event cannot be cut, and its largest" : "its largest " + counted(together, "event"));
    job_.summary.totals.stretches = cuts.size();
    // Only a single event can be matched.
    if (layerHits > 0) frame_.layerHits = job_.source.readLayerHits(0, layerHits).layerHits;
    for (const Cut& cut : cuts) reconstructCut(cut);
  }

 private:
  void reconstructCut(const Cut& cut) {
    const auto firstEvent = static_cast<u32>(cut.coreFrom);
    const std::vector<u32> source = loadCore(rows_, cut, header_, frame_);
    job_.clock.lap(stretchesLap);

    Reconstruction piece;
    reconstructWhole(job_.queue, frame_, job_.settings, job_.wanted, piece);
    job_.clock.lapInParts(piece.seconds);

    std::vector<u32> trackEvents =
        eventsOfTracks(frame_.digits ? piece.foundEvents : frame_.clusters.event, piece.hitOffset, piece.hits);
    for (u32& event : trackEvents) event += firstEvent;
    takeRows(frame_);
    const u64 attached = totalsOf(piece).attachedClusters;
    continueNumbering(job_.summary, source, firstEvent, hits_, piece);
    if (!cut.isFirst() && job_.wanted.tracks) piece.hitOffset.erase(piece.hitOffset.begin());
    addToSummary(piece, attached);
    job_.clock.lap(stretchesLap);

    if (job_.wanted.tracks) job_.sink.addTracks(piece, trackEvents);
    if (job_.wanted.tracks && job_.wanted.archive) job_.sink.addArchiveHits(piece.archiveHits);
    if (job_.wanted.tracks && header_.digits) {
      job_.sink.addFoundClusters(columnsOf(header_.detector, piece.foundClusters, std::move(piece.foundEvents)));
    }
    if (job_.wanted.archive) joiner_.add(piece.archive, cut.isLast());
    job_.clock.lap(filesLap);
  }

  void addToSummary(const Reconstruction& piece, u64 attached) {
    Reconstruction& summary = job_.summary;
    requireFewEnoughClusters(u64{summary.clusters} + piece.clusters);
    hits_ += static_cast<u32>(piece.hits.size());
    summary.clusters += piece.clusters;
    summary.clustersStored += piece.clustersStored;
    summary.floods.insert(summary.floods.end(), piece.floods.begin(), piece.floods.end());
    summary.totals.attachedClusters += attached;
    addToTotals(piece, summary.totals);
    for (const auto& [name, count] : piece.counts) addCount(summary.counts, name, count);
  }

  const StretchJob& job_;
  const Frame& header_;
  Frame frame_;
  SortedRows rows_;
  StretchJoiner joiner_;
  u32 hits_ = 0;
};

}  // namespace

void reconstructByEvents(const StretchJob& job) { EventStretches(job).run(); }

}  // namespace driftline
