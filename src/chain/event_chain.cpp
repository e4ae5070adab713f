#include "chain/event_chain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "archive/stretches.hpp"
#include "chain/stage_clock.hpp"
#include "detector/coordinates.hpp"
#include "detector/pad_numbers.hpp"
#include "event/event_batches.hpp"
#include "event/floods.hpp"
#include "stages/cluster/cluster.hpp"
#include "support/error.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

// Enough to fill a GPU and to make an archive's tables cheap, and too few for the tracker to follow seeds in turns.
constexpr u32 clustersPerBatch = 1U << 20U;
constexpr u32 digitsPerBatch = 1U << 23U;

/// The cluster finder holds a byte for each pad of each event.
constexpr u32 padMasksPerBatch = 1U << 25U;

/// Beyond the reach of any search round a cluster, even for the steepest seeds that the settings allow: a neighbouring
/// event then hides no hit. That no track takes one of its hits, the kernels see to themselves.
u32 gapBetweenEvents(const Frame& frame) {
  const Detector& detector = frame.detector;
  double pitch = 0;
  for (const Module& module : detector.modules) {
    for (std::size_t row = 1; row < module.rows.size(); ++row) {
      pitch = std::max(pitch, module.rows[row].position - module.rows[row - 1].position);
    }
  }
  constexpr double fewestBins = 80;  // more than a cluster, or than the run of them that makes a flood
  const double bins = std::max(detector.driftLength, 100 * pitch) / driftPerBin(detector) + fewestBins +
                      largestTimeOffset(frame.calibration);
  return static_cast<u32>(std::min<double>(bins, digitTimeLimit));
}

BatchLimits limitsFor(const Frame& frame) {
  if (frame.readout == Readout::continuous) return {.events = 1};
  if (!frame.digits) return {clustersPerBatch, maxEvents, gapBetweenEvents(frame)};
  return {digitsPerBatch, padMasksPerBatch / PadNumbers(frame.detector).count(), gapBetweenEvents(frame)};
}

/// Appends the result of one batch to that of the frame.
class BatchResult {
 public:
  BatchResult(const Frame& batch, const Reconstruction& own, Reconstruction& all)
      : batch_(batch), own_(own), all_(all) {}

  /// `inputPlaces` are those of the batch's clusters in the frame.
  void append(u32 firstEvent, std::span<const u32> inputPlaces) {
    requireFewEnoughClusters(u64{all_.clusters} + own_.clusters);
    const std::vector<u32> foundPlaces = appendFoundClusters(firstEvent);
    const std::span<const u32> clusterPlaces = batch_.digits ? foundPlaces : inputPlaces;
    const std::vector<u32> trackPlaces = appendTracks(clusterPlaces);
    appendResiduals(trackPlaces, clusterPlaces);
    appendFloods(firstEvent);
    all_.clusters += own_.clusters;
    all_.clustersStored += own_.clustersStored;
    for (const auto& [name, count] : own_.counts) addCount(all_.counts, name, count);
    for (const auto& [stage, seconds] : own_.seconds) {
      if (stage != "total") addSeconds(all_.seconds, stage, seconds);
    }
  }

 private:
  std::vector<u32> appendFoundClusters(u32 firstEvent) {
    std::vector<u32> slots;
    slots.reserve(own_.foundClusters.size());
    for (const Cluster& cluster : own_.foundClusters) slots.push_back(slotOfTicks(cluster.time, batch_.slotBits));
    const std::vector<u32> order = orderByEvent(slots, batch_.events.value().size()).places;
    for (const u32 place : order) {
      all_.foundClusters.push_back(own_.foundClusters[place]);
      all_.foundClusters.back().time -= (slots[place] << batch_.slotBits) * unitsPerTimeBin;
      all_.foundEvents.push_back(firstEvent + slots[place]);
    }
    return ranksIn(order, all_.clusters);
  }

  std::vector<u32> appendTracks(std::span<const u32> clusterPlaces) {
    // Without hits, which only a tracks file needs, the tracks are just counted, and may keep their order.
    const bool withHits = !own_.hitOffset.empty();
    std::vector<u32> slots(own_.tracks.size());
    for (std::size_t track = 0; withHits && track < slots.size(); ++track) {
      const u32 hit = own_.hits[own_.hitOffset[track]];
      slots[track] =
          slotOfTicks(batch_.digits ? own_.foundClusters[hit].time : batch_.clusters.time[hit], batch_.slotBits);
    }
    const std::vector<u32> order = orderByEvent(slots, batch_.events.value().size()).places;
    std::vector<u32> places = ranksIn(order, static_cast<u32>(all_.tracks.size()));
    if (withHits && all_.hitOffset.empty()) all_.hitOffset.push_back(0);
    for (const u32 track : order) {
      Track& added = all_.tracks.emplace_back(own_.tracks[track]);
      if (added.previousLeg >= 0) added.previousLeg = static_cast<i32>(places[added.previousLeg]);
      if (withHits) appendHits(track, clusterPlaces);
    }
    return places;
  }

  void appendHits(u32 track, std::span<const u32> clusterPlaces) {
    for (u32 at = own_.hitOffset[track]; at < own_.hitOffset[track + 1]; ++at) {
      all_.hits.push_back(clusterPlaces[own_.hits[at]]);
      if (own_.archiveHits.empty()) continue;
      const u32 stored = own_.archiveHits[at];
      all_.archiveHits.push_back(stored == noIndex ? noIndex : stored + static_cast<u32>(all_.clustersStored));
    }
    all_.hitOffset.push_back(static_cast<u32>(all_.hits.size()));
  }

  void appendResiduals(const std::vector<u32>& trackPlaces, std::span<const u32> clusterPlaces) {
    const auto first = static_cast<std::ptrdiff_t>(all_.residuals.size());
    for (Residual residual : own_.residuals) {
      residual.track = trackPlaces[residual.track];
      if (residual.cluster != noIndex) residual.cluster = clusterPlaces[residual.cluster];
      all_.residuals.push_back(residual);
    }
    std::ranges::stable_sort(all_.residuals.begin() + first, all_.residuals.end(), {}, &Residual::track);
  }

  void appendFloods(u32 firstEvent) {
    for (Flood flood : own_.floods) {
      const u32 slot = slotOfTicks(flood.firstTime, batch_.slotBits);
      flood.event = firstEvent + slot;
      for (u32* time : {&flood.firstTime, &flood.lastTime}) *time -= (slot << batch_.slotBits) * unitsPerTimeBin;
      all_.floods.push_back(flood);
    }
  }

  const Frame& batch_;
  const Reconstruction& own_;
  Reconstruction& all_;
};

}  // namespace

void requireTriggeredEvents(const Frame& frame, const Settings& settings) {
  const std::size_t events = frame.events.value().size();
  if (events > 1 && frame.readout == Readout::continuous) {
    throw Error(fmt::format("has {}, which need triggered readout", counted(events, "event")));
  }
  if (events > 1 && !settings.match.sources.empty()) {
    throw Error(fmt::format("has {}, but matching takes one at a time", counted(events, "event")));
  }
}

void reconstructEvents(const Frame& frame, const Settings& settings,
                       const std::function<void(const Frame&, Reconstruction&)>& chain, Reconstruction& result) {
  requireTriggeredEvents(frame, settings);
  const Stopwatch watch;
  EventBatches batches(frame, limitsFor(frame));
  result = {};
  Reconstruction own;
  std::vector<std::vector<u8>> archives;
  for (std::size_t number = 0; number < batches.size(); ++number) {
    const Frame& batch = batches.layOut(number);
    chain(batch, own);
    BatchResult(batch, own, result).append(batches.firstEvent(number), batches.places(number));
    if (!own.archive.empty()) archives.push_back(std::move(own.archive));
  }
  mergeFloods(result.floods);
  // Only a single event has any of these.
  result.collisions = std::move(own.collisions);
  result.matches = std::move(own.matches);
  if (!archives.empty()) result.archive = joinStretches(archives);
  result.seconds.emplace_back("total", watch.seconds());
}

void renumberByEvent(const Frame& batch, const std::vector<Cluster>& ordered, const std::vector<u32>& stored,
                     std::vector<u32>& hits) {
  // Truncation moves a cluster only among those of its row and time, and so of its event.
  std::vector<u32> slots;
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    if (stored.empty() || stored[i] != noIndex) slots.push_back(slotOfTicks(ordered[i].time, batch.slotBits));
  }
  const std::vector<u32> restored = ranksIn(orderByEvent(slots, batch.events.value().size()).places);
  for (u32& hit : hits) hit = hit == noIndex ? noIndex : restored[hit];
}

}  // namespace driftline
