#include "chain/stretches/time_stretches.hpp"

#include <cmath>
#include <numeric>

#include "chain/steps.hpp"
#include "chain/stretches/core_archiver.hpp"
#include "chain/stretches/digit_stretches.hpp"
#include "detector/geometry_tables.hpp"
#include "event/crowding.hpp"
#include "stages/order/order.hpp"

namespace driftline {
namespace {

constexpr std::string_view wholeTriggeredFrame = "a triggered frame cannot be cut in time, and this one";

/// A layer hit's time may be the start of its readout window.
u64 binsOfLayerWindows(const Detector& detector) {
  double longest = 0;
  for (const Layer& layer : detector.layers) longest = std::max(longest, layer.windowUs);
  return static_cast<u64>(std::ceil(longest / detector.timeBin));
}

/// The parts of floods that lie between two bins.
std::vector<Flood> floodsBetween(std::vector<Flood> floods, u64 from, u64 to) {
  const u64 first = from * unitsPerTimeBin;
  const u64 last = to * unitsPerTimeBin - 1;
  std::erase_if(floods, [&](const Flood& flood) { return flood.lastTime < first || flood.firstTime > last; });
  for (Flood& flood : floods) {
    flood.firstTime = static_cast<u32>(std::max<u64>(flood.firstTime, first));
    flood.lastTime = static_cast<u32>(std::min<u64>(flood.lastTime, last));
  }
  return floods;
}

void recountFloods(Queue& queue, const OrderedClusters& ordered, const std::vector<u32>& rowStart,
                   std::vector<Flood>& floods) {
  for (Flood& flood : floods) {
    const std::vector<Cluster> row = queue.download(
        ordered.clusters.view().slice(rowStart[flood.row], rowStart[flood.row + 1] - rowStart[flood.row]));
    flood.clusters = static_cast<u32>(std::ranges::upper_bound(row, flood.lastTime, {}, &Cluster::time) -
                                      std::ranges::lower_bound(row, flood.firstTime, {}, &Cluster::time));
  }
}

/// Counts of what is in the outputs must not include the overlaps, as those of candidates do.
u64 reportedCount(const Reconstruction& piece, std::string_view name, u64 inWindow) {
  if (name == "global_tracks") return piece.matches.tracks.size();
  if (name == "vertices") return piece.matches.vertices.size();
  if (name != "later_legs") return inWindow;
  return static_cast<u64>(std::ranges::count_if(piece.tracks, [](const Track& track) { return track.leg > 0; }));
}

class TimeStretches {
 public:
  explicit TimeStretches(const StretchJob& job)
      : job_(job),
        header_(job.source.header()),
        firstRow_(firstRows(header_.detector)),
        layerLead_(binsOfLayerWindows(header_.detector)),
        clusters_(job.scratchFolder),
        layerHits_(job.scratchFolder),
        coreNumbers_(firstRow_.back()),
        seams_(header_.detector) {}

  void run() {
    sortInput();
    const std::vector<Cut> cuts = planCuts();
    job_.summary.clusters = static_cast<u32>(clusters_.counts().total());
    job_.summary.totals.stretches = cuts.size();
    if (job_.wanted.archive) archiver_.emplace(job_, clusters_.counts().total());
    for (const Cut& cut : cuts) {
      const std::vector<Flood> floods = track(cut);
      if (archiver_) archive(cut, floods);
      job_.summary.floods.insert(job_.summary.floods.end(), floods.begin(), floods.end());
      std::ranges::transform(coreNumbers_, inCore_, coreNumbers_.begin(), std::plus{});
    }
    if (archiver_) archiver_->finish();
    job_.summary.totals.attachedClusters = seams_.attachedClusters();
    mergeFloods(job_.summary.floods);
    countFloods(job_.summary.floods, job_.summary.counts);
  }

 private:
  u32 rowOf(const ClusterColumns& clusters, std::size_t i) const {
    return firstRow_[clusters.sector[i]] + clusters.row[i];
  }

  void sortInput() {
    const auto countRows = [&](const RowSet& rows) {
      for (std::size_t i = 0; i < rows.clusters.size(); ++i) ++coreNumbers_[rowOf(rows.clusters, i)];
    };
    if (header_.digits) {
      DigitFindings findings = findClustersInStretches(job_, [&](const RowSet& rows) {
        countRows(rows);
        clusters_.add(rows, binsOf(rows.clusters));
      });
      frame_ = withoutDigits(header_, std::move(findings.masked));
      digitFloods_ = std::move(findings.floods);
    } else {
      const FrameSize size = job_.source.size();
      if (header_.readout == Readout::triggered) job_.plan.require(size.rows + size.layerHits, wholeTriggeredFrame);
      sortSourceRows(job_.source, job_.plan, clusters_, countRows);
      frame_ = header_;
    }
    std::exclusive_scan(coreNumbers_.begin(), coreNumbers_.end(), coreNumbers_.begin(), 0U);
    sortLayerHits(job_.source, job_.plan, layerHits_);
    job_.clock.lap(filesLap);
  }

  u64 layersFrom(u64 windowFrom) const { return std::max(windowFrom, layerLead_) - layerLead_; }

  std::vector<Cut> planCuts() const {
    const auto load = [&](u64 from, u64 to) {
      return clusters_.counts().between(from, to) + layerHits_.counts().between(layersFrom(from), to);
    };
    if (header_.readout == Readout::triggered) job_.plan.require(load(0, endlessKey), wholeTriggeredFrame);
    return cutByCounts(clusters_.counts(), overlapForTracks(header_.detector), load, job_.plan,
                       "a stretch must be longer than one drift, and its busiest");
  }

  /// Returns the floods in the core.
  std::vector<Flood> track(const Cut& cut) {
    Queue& queue = job_.queue;
    WindowHits hits{.source = giveRows(clusters_.read(cut.windowFrom, cut.windowTo), frame_)};
    std::vector<u32> firstNumbers = coreNumbers_;
    inCore_.assign(coreNumbers_.size(), 0);
    for (std::size_t i = 0; i < frame_.clusters.size(); ++i) {
      const u32 row = rowOf(frame_.clusters, i);
      const u32 bin = frame_.clusters.time[i] / unitsPerTimeBin;
      firstNumbers[row] -= bin < cut.coreFrom ? 1 : 0;
      inCore_[row] += bin >= cut.coreFrom && bin < cut.coreTo ? 1 : 0;
    }
    job_.clock.lap(stretchesLap);

    const OrderedClusters ordered = orderClusters(queue, frame_);
    FrameNumbers numbers(queue.download(ordered.rowStart), std::move(firstNumbers));
    hits.time = takeRows(frame_).clusters.time;
    if (header_.digits) hits.source = numbersAsRead(ordered, numbers);
    job_.clock.lap("order");

    RowSet layers = layerHits_.read(layersFrom(cut.windowFrom), cut.windowTo);
    frame_.layerHits = std::move(layers.layerHits);
    hits.layerHitSource = std::move(layers.source);
    Reconstruction found{.floods = floodsBetween(digitFloods_, cut.windowFrom, cut.windowTo)};
    const FittedTracks tracks = findTracks(queue, frame_, ordered, job_.settings, job_.wanted, job_.clock, found);
    frame_.layerHits = {};
    queue.download(tracks.tracks, found.tracks);
    queue.download(tracks.lists.offset, found.hitOffset);
    queue.download(tracks.lists.hits, hits.places);
    queue.download(inputIndices(queue, ordered, tracks.lists.hits), found.hits);
    job_.clock.lap("download");

    seams_.join(cut, numbers, hits, found);
    hits = {};
    report(found);
    std::vector<Flood> floods = floodsBetween(std::move(found.floods), cut.coreFrom, cut.coreTo);
    recountFloods(queue, ordered, numbers.rowStart(), floods);
    return floods;
  }

  /// Clusters that were found in digits have no other order than the canonical one.
  std::vector<u32> numbersAsRead(const OrderedClusters& ordered, FrameNumbers& numbers) const {
    const std::vector<u32> inputIndex = job_.queue.download(ordered.inputIndex);
    std::vector<u32> asRead(inputIndex.size());
    for (u32 place = 0; place < inputIndex.size(); ++place) asRead[inputIndex[place]] = numbers.numberOf(place);
    return asRead;
  }

  void report(const Reconstruction& piece) {
    addToTotals(piece, job_.summary.totals);
    for (const auto& [name, count] : piece.counts)
      addCount(job_.summary.counts, name, reportedCount(piece, name, count));
    if (archiver_ && job_.wanted.tracks) {
      std::vector<u32> numbers;
      numbers.reserve(piece.hits.size());
      for (const ReportedTrack& track : std::span(seams_.recent()).last(piece.tracks.size())) {
        numbers.insert(numbers.end(), track.hits.begin(), track.hits.end());
      }
      archiver_->noteHits(numbers);
    }
    job_.clock.lap(stretchesLap);
    if (job_.wanted.tracks) job_.sink.addTracks(piece, {});
    job_.clock.lap(filesLap);
  }

  void archive(const Cut& cut, const std::vector<Flood>& floods) {
    loadCore(clusters_, cut, header_, frame_);
    job_.clock.lap(stretchesLap);
    const OrderedClusters core = orderClusters(job_.queue, frame_);
    takeRows(frame_);
    FrameNumbers numbers(job_.queue.download(core.rowStart), coreNumbers_);
    job_.clock.lap("order");
    archiver_->add(core, numbers, seams_.recent(), floods, cut.isLast());
  }

  const StretchJob& job_;
  const Frame& header_;
  Frame frame_;  ///< as tracking sees it, with the clusters at hand
  std::vector<u32> firstRow_;
  u64 layerLead_;
  SortedRows clusters_, layerHits_;
  std::vector<Flood> digitFloods_;
  std::vector<u32> coreNumbers_;  ///< for each row, the number of its first cluster in or after the core at hand
  std::vector<u32> inCore_;       ///< and how many it has in that core
  Seams seams_;
  std::optional<CoreArchiver> archiver_;
};

}  // namespace

void reconstructByTime(const StretchJob& job) { TimeStretches(job).run(); }

}  // namespace driftline
