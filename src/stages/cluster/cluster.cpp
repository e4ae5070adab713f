#include "stages/cluster/cluster.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "compute/algorithms.hpp"
#include "detector/coordinates.hpp"
#include "detector/pad_numbers.hpp"
#include "event/crowding.hpp"
#include "event/event_batches.hpp"
#include "portable/groups.hpp"
#include "stages/cluster/digit_order.hpp"
#include "stages/cluster/measure_kernels.hpp"
#include "support/error.hpp"

namespace driftline {
namespace {

/// Halfway down the drift, for a track at 27 degrees to the row's normal and a dip of as much.
std::vector<ClusterShape> expectedShapes(const Detector& detector) {
  const double drift = detector.driftLength / 2;
  const double pulse = pulseSigmaPerPeakingTime * detector.electronics.peakingTime * detector.driftVelocity;
  const double cloud = square(detector.gas.diffusionT) * drift + square(detector.electronics.padResponse);
  const double inDrift = square(detector.gas.diffusionL) * drift + square(pulse);
  std::vector<ClusterShape> shapes;
  for (const Module& module : detector.modules) {
    for (const PadRow& row : module.rows) {
      const double slant = square(0.5 * row.height) / 12;
      // No cell resolves less than its own size, nor the window more than its own.
      const auto bounded = [](double variance) { return static_cast<f32>(std::clamp(variance, 1.0 / 12, 9.0)); };
      shapes.push_back({bounded((cloud + slant) / square(row.padWidth) + 1.0 / 12),
                        bounded((inDrift + slant) / square(driftPerBin(detector)))});
    }
  }
  return shapes;
}

u32 wholeCounts(double counts) { return static_cast<u32>(std::clamp(std::ceil(counts), 1.0, double{highestCharge})); }

PeakCuts peakCuts(const Electronics& electronics, const ClusterSettings& settings) {
  // A sample of n counts stands for anything from n - 0.5.
  return {.lowestPeak = wholeCounts(settings.peakSigmas * electronics.noiseAdc + 0.5),
          .lowestCharge = wholeCounts(settings.chargeSigmas * electronics.noiseAdc + 0.5),
          .valleyShare = settings.valleyShare,
          .valleySigmas = settings.valleySigmas,
          .noiseVariance = static_cast<f32>(square(electronics.noiseAdc)),
          .variancePerCount = static_cast<f32>(electronics.adcPerElectron)};
}

/// Makes a frame's Charges, and owns their memory.
class ChargeMaker {
 public:
  ChargeMaker(Queue& queue, const Frame& frame, const ClusterSettings& settings, Counts& counts)
      : numbers_(frame.detector),
        firstRow_(queue.upload(numbers_.firstRow())),
        firstPad_(queue.upload(numbers_.firstPad())),
        shapes_(queue.upload(expectedShapes(frame.detector))),
        timeOffset_(queue.share(frame.calibration.timeOffset)),
        rowStart_(queue.allocate<u32>(numbers_.firstPad().size())),
        digits_(queue, *frame.digits),
        saturation_(settings.saturation),
        slotBits_(frame.slotBits) {
    const u32 threshold = wholeCounts(frame.detector.electronics.thresholdAdc);
    // Digits as a readout system delivers them need none of these three steps, and are then not even copied.
    DigitSurvey survey;
    if (frame.calibration.empty()) survey = surveyDigits(queue, digits_.view(), threshold, highestCharge);
    if (!frame.calibration.empty() || survey.outOfRange) {
      calibrate(queue, frame.calibration, threshold, counts);
      survey = surveyDigits(queue, digits_.view());
    }
    if (orderDigits(queue, digits_, survey).repeated) sumRepeated(queue, counts);
    queue.run(rowStart_.size(), FindDigitRows{digits_.view(), plane(), rowStart_});
    findFloods(queue, frame, settings.floodShare);
  }

  const std::vector<Flood>& floods() const { return floods_; }

  Charges charges() const { return {digits_.view(), saturation_, plane(), rowStart_, masked_, slotBits_}; }
  Span<const f32> timeOffset() const { return timeOffset_; }

  std::vector<PadAddress> maskedPads(Queue& queue, const Detector& detector) const {
    const std::vector<u8> masked = queue.download(masked_);
    std::vector<PadAddress> pads;
    for (u32 sector = 0; !masked.empty() && sector < detector.modules.size(); ++sector) {
      for (u32 row = 0; row < detector.modules[sector].rows.size(); ++row) {
        const auto ofRow = std::span(masked).subspan(numbers_.of(sector, row, 0), numbers_.padsOf(sector, row));
        for (u32 pad = 0; pad < ofRow.size(); ++pad) {
          if (ofRow[pad] != 0) pads.push_back({static_cast<u8>(sector), static_cast<u8>(row), static_cast<u16>(pad)});
        }
      }
    }
    return pads;
  }

  void maskPads(Queue& queue, const Frame& frame, f32 noisyShare, Counts& counts) {
    const auto events = static_cast<u32>(std::max<std::size_t>(frame.events ? frame.events->size() : 1, 1));
    if (frame.deadPads.empty()) {
      masked_ = queue.allocateFilled<u8>(std::size_t{events} * numbers_.count(), 0);
    } else {
      std::vector<u8> dead(std::size_t{events} * numbers_.count());
      for (std::size_t first = 0; first < dead.size(); first += numbers_.count()) {
        for (const PadAddress& pad : frame.deadPads) dead[first + numbers_.of(pad.sector, pad.row, pad.pad)] = 1;
      }
      masked_ = queue.upload(dead);
    }
    const NoiseRule rule{noisyShare, fewestNoisySamples(frame.detector)};
    const auto spared = queue.upload(sparedRows(frame.detector, events));
    const auto padCounts = queue.allocateFilled<u32>(2, 0);
    queue.run((rowStart_.size() - 1) * events,
              MaskNoisyPads{digits_.view(), plane(), rowStart_, rule, spared, slotBits_, masked_, padCounts});
    const std::vector<u32> pads = queue.download(padCounts);
    const u32 noisy = pads[0];
    addCount(counts, "noisy_pads", noisy);
    addCount(counts, "pads_with_digits", pads[1]);
    if (noisy == 0 && frame.deadPads.empty()) masked_ = {};
  }

 private:
  PadPlane plane() const { return {firstRow_, firstPad_, shapes_}; }

  std::vector<u8> sparedRows(const Detector& detector, u32 events) const {
    std::map<u32, std::vector<Flood>> byEvent;
    for (const Flood& flood : floods_) byEvent[slotOfTicks(flood.firstTime, slotBits_)].push_back(flood);
    const std::ptrdiff_t rows = rowStart_.size() - 1;
    std::vector<u8> spared(floods_.empty() ? 0 : events * rows);
    for (const auto& [event, floods] : byEvent) {
      std::ranges::copy(rowsSparedFromMasking(detector, floods), spared.begin() + event * rows);
    }
    return spared;
  }

  void calibrate(Queue& queue, const PadCalibration& tables, u32 threshold, Counts& counts) {
    const auto pedestal = queue.share(tables.pedestal);
    const auto gain = queue.share(tables.gain);
    const SampleCalibration calibration{digits_.view(), plane(),   pedestal,    gain,
                                        timeOffset_,    threshold, saturation_, slotBits_};
    const auto marks = queue.allocate<u8>(digits_.size());
    const auto outside = queue.allocateFilled<u32>(1, 0);
    queue.run(marks.size(), MarkUsableSamples{calibration, marks, outside});
    const Buffer<u32> usable = compact(queue, marks.view());
    DeviceDigits calibrated(queue, usable.size());
    queue.run(usable.size(), CalibrateSamples{calibration, usable, calibrated.target()});
    const u32 movedOut = queue.read(outside, 0);
    addCount(counts, "digits_below_threshold", marks.size() - usable.size() - movedOut);
    addCount(counts, "digits_moved_out_of_frame", movedOut);
    digits_ = std::move(calibrated);
    saturation_ = saturatedBit;
  }

  void sumRepeated(Queue& queue, Counts& counts) {
    const auto marks = queue.allocate<u8>(digits_.size());
    queue.run(marks.size(), MarkFirstOfCell{digits_.view(), marks});
    const Buffer<u32> firsts = compact(queue, marks.view());
    DeviceDigits summed(queue, firsts.size());
    queue.run(firsts.size(),
              SumRepeatedDigits{digits_.view(), std::min(saturation_, saturatedBit), firsts, summed.target()});
    addCount(counts, "digits_repeated", marks.size() - firsts.size());
    digits_ = std::move(summed);
    saturation_ = saturatedBit;
  }

  /// A row that is mostly dead may hold anything.
  void findFloods(Queue& queue, const Frame& frame, f32 share) {
    constexpr u32 digitsPerPadInRun = 32;
    floods_ = findCrowds(queue, frame, digits_.view().time, rowStart_, {digitsPerPadInRun, share, 1});
    if (floods_.empty()) return;
    std::vector<u32> dead(rowStart_.size());
    for (const PadAddress& pad : frame.deadPads) ++dead[numbers_.firstRow()[pad.sector] + pad.row];
    const std::vector<u32>& firstPad = numbers_.firstPad();
    std::erase_if(floods_,
                  [&](const Flood& one) { return 2 * dead[one.row] > firstPad[one.row + 1] - firstPad[one.row]; });
  }

  PadNumbers numbers_;
  Buffer<u32> firstRow_, firstPad_;
  Buffer<ClusterShape> shapes_;
  Buffer<const f32> timeOffset_;
  Buffer<u32> rowStart_;
  Buffer<u8> masked_;
  DeviceDigits digits_;
  u32 saturation_;
  u32 slotBits_;
  std::vector<Flood> floods_;
};

Buffer<Peak> findPeaks(Queue& queue, const Charges& charges, const PeakCuts& cuts) {
  const auto marks = queue.allocate<u8>(charges.digits.size());
  queue.run(groupsOf(marks.size(), MarkPeakDigits::digitsPerItem), MarkPeakDigits{charges, cuts, marks});
  const Buffer<u32> kept = compact(queue, marks.view());
  if (kept.size() > maxClusters) {
    throw Error(fmt::format("its digits make {} clusters; the limit is {}", kept.size(), maxClusters));
  }
  auto peaks = queue.allocate<Peak>(kept.size());
  queue.run(kept.size(), ListPeaks{charges, marks, kept, peaks});
  return peaks;
}

}  // namespace

std::vector<Setting> describe(ClusterSettings& s) {
  return {
      {"cluster.peak_sigmas", &s.peakSigmas, 0, 1000, "", "a peak is at least this many times the detector's noise"},
      {"cluster.charge_sigmas", &s.chargeSigmas, 0, 1000, "",
       "the nine cells round a peak hold at least this many times the detector's noise"},
      {"cluster.valley_share", &s.valleyShare, 0, 1, "",
       "a peak is a cluster of its own if the valley to a higher one is below this share of it"},
      {"cluster.valley_sigmas", &s.valleySigmas, 0, 100, "",
       "the valley between two clusters is deeper than this many of its fluctuations"},
      {"cluster.split_share", &s.splitShare, 0, 1, "",
       "a cluster is flagged as split if more of its charge is disputed"},
      {"cluster.noisy_share", &s.noisyShare, 0, 1, "",
       "a pad with a sample in more of all time bins is masked; 1: none"},
      {"cluster.flood_share", &s.floodShare, 0.1, 1, "",
       "where more of a row's cells have a sample, its clusters are archived but not tracked; 1: nowhere"},
      {"cluster.saturation", &s.saturation, 1, 65535, "ADC counts", "the ADC's full scale"},
      {"cluster.correct_edges", &s.correctEdges, 0, 1, "", "make up for charge that falls beyond a row's end"},
  };
}

FoundClusters findClusters(Queue& queue, const Frame& frame, const ClusterSettings& settings, Counts& counts) {
  ChargeMaker maker(queue, frame, settings, counts);
  maker.maskPads(queue, frame, settings.noisyShare, counts);
  const Charges charges = maker.charges();
  const Buffer<Peak> peaks = findPeaks(queue, charges, peakCuts(frame.detector.electronics, settings));
  const u32 count = peaks.size();
  OrderedClusters ordered{.clusters = queue.allocate<Cluster>(count),
                          .rowStart = queue.allocate<u32>(charges.rowStart.size()),
                          .inputIndex = queue.allocate<u32>(count)};
  const auto measured = queue.allocate<Cluster>(count);
  queue.run(groupsOf(count, MeasureClusters::peaksPerItem),
            MeasureClusters{charges, maker.timeOffset(), peaks, settings.splitShare, settings.correctEdges, measured});
  queue.run(count, RankClusters{peaks, measured, ordered.clusters, ordered.inputIndex});
  queue.run(ordered.rowStart.size(), FindPeakRows{peaks, ordered.rowStart});
  // The tracker has one map of dead pads for a whole batch, which must not tie one event's tracks to another's noise.
  return {std::move(ordered), frame.events ? frame.deadPads : maker.maskedPads(queue, frame.detector), maker.floods()};
}

void addToCensus(Queue& queue, const Frame& frame, const ClusterSettings& settings, PadCensus& census, Counts& counts) {
  const ChargeMaker maker(queue, frame, settings, counts);
  const u32 rows = maker.charges().rowStart.size() - 1;
  census.samples.resize(PadNumbers(frame.detector).count());
  census.rowLimits.resize(2 * std::size_t{rows});
  const auto samples = queue.upload(census.samples);
  const auto rowLimits = queue.upload(census.rowLimits);
  queue.run(rows, CountPadSamples{maker.charges(), samples, rowLimits});
  queue.download(samples, census.samples);
  queue.download(rowLimits, census.rowLimits);
  census.floods.insert(census.floods.end(), maker.floods().begin(), maker.floods().end());
}

}  // namespace driftline
