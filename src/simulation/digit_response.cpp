#include "simulation/digit_response.hpp"

#include <algorithm>

#include "simulation/ionisation.hpp"

namespace driftline {
namespace {

// The pulse is (t/T)^4 exp(4 - 4t/T). In units of its peaking time T:
constexpr double pulseMean = 1.25;
constexpr double pulseEnd = 5;

// Beyond these, each one drawn stands for several.
constexpr u64 mostCollisions = 2048;
constexpr double mostElectronsOfCollision = 24;

constexpr double faintestSignal = 0.02;  // ADC counts

/// In pads, time bins and ADC counts at the pulse's peak.
struct Avalanche {
  double pad, time, height;
};

struct Signal {
  u64 cell;  ///< time * pads + pad
  f32 charge;
  i32 particle;
};

double chanceAbove(double level, double sigma) {
  return sigma > 0 ? std::erfc(level / (std::numbers::sqrt2 * sigma)) / 2 : static_cast<double>(level < 0);
}

double thresholdOf(const Electronics& electronics) { return std::max(std::ceil(electronics.thresholdAdc), 1.0); }

std::vector<Avalanche> drawAvalanches(const Detector& detector, const LabelledCrossing& labelled, Random& random) {
  const Crossing& crossing = labelled.crossing;
  const double padWidth = detector.modules[crossing.sector].rows[crossing.row].padWidth;
  const u64 collisions = random.poisson(detector.gas.primaryPerCm * crossing.minimumIonisingCm);
  const u64 drawn = std::min(collisions, mostCollisions);
  std::vector<Avalanche> avalanches;
  for (u64 collision = 0; collision < drawn; ++collision) {
    const double electrons = electronsOfCollision(detector.gas, random);
    const auto followed = static_cast<u32>(std::min(electrons, mostElectronsOfCollision));
    const double weight = electrons / followed * static_cast<double>(collisions) / static_cast<double>(drawn);
    const double place = random.uniform(-0.5, 0.5);
    const double drift = crossing.drift + place * crossing.driftSpan;
    const double rootDrift = std::sqrt(std::max(drift, 0.0));
    for (u32 electron = 0; electron < followed; ++electron) {
      const double aside = random.normal(detector.gas.diffusionT * rootDrift);
      const double ahead = random.normal(detector.gas.diffusionL * rootDrift);
      const double gain = gainVariance * random.gamma(1 / gainVariance);
      avalanches.push_back({crossing.pad + place * crossing.padSpan + aside / padWidth,
                            labelled.t0 + detector.timeOffsetBins + (drift + ahead) / driftPerBin(detector),
                            weight * gain * detector.electronics.adcPerElectron});
    }
  }
  return avalanches;
}

/// The whole numbers from `low` to `high` among the first `count`.
struct CellRange {
  i64 first, end;

  CellRange(double low, double high, double count)
      : first(static_cast<i64>(std::clamp(std::ceil(low), 0.0, count))),
        end(std::max(first, static_cast<i64>(std::clamp(std::floor(high) + 1, 0.0, count)))) {}
  std::size_t size() const { return static_cast<std::size_t>(end - first); }
};

/// Spreads each avalanche over the pads, shapes it, and samples the sum.
void addSignals(const Detector& detector, const PadRow& row, u64 timeBins, std::span<const Avalanche> avalanches,
                i32 particle, std::vector<Signal>& signals) {
  if (avalanches.empty()) return;
  const double sigma = detector.electronics.padResponse / row.padWidth;
  const double reach = 0.5 + 3.5 * sigma;
  const double peaking = detector.electronics.peakingTime / detector.timeBin;
  const auto padsOf = [&](double low, double high) { return CellRange(low - reach, high + reach, row.pads); };
  const auto binsOf = [&](double early, double late) {
    return CellRange(early - pulseMean * peaking, late + (pulseEnd - pulseMean) * peaking,
                     static_cast<double>(timeBins));
  };
  const auto [leftmost, rightmost] = std::ranges::minmax(avalanches, {}, &Avalanche::pad);
  const auto [earliest, latest] = std::ranges::minmax(avalanches, {}, &Avalanche::time);
  const CellRange allPads = padsOf(leftmost.pad, rightmost.pad);
  const CellRange allBins = binsOf(earliest.time, latest.time);

  std::vector<double> patch(allPads.size() * allBins.size());
  std::vector<double> shares;
  for (const Avalanche& avalanche : avalanches) {
    const CellRange pads = padsOf(avalanche.pad, avalanche.pad);
    shares.clear();
    for (i64 pad = pads.first; pad < pads.end; ++pad) {
      const double offset = static_cast<double>(pad) - avalanche.pad;
      shares.push_back(pads.size() == 1 && std::abs(offset) + reach < 1
                           ? 1
                           : chanceAbove(offset - 0.5, sigma) - chanceAbove(offset + 0.5, sigma));
    }
    const CellRange bins = binsOf(avalanche.time, avalanche.time);
    for (i64 bin = bins.first; bin < bins.end; ++bin) {
      const double age = (static_cast<double>(bin) - avalanche.time) / peaking + pulseMean;
      const double height = avalanche.height * age * age * age * age * std::exp(4 - 4 * age);
      const std::size_t line = (bin - allBins.first) * allPads.size() + (pads.first - allPads.first);
      for (std::size_t i = 0; i < shares.size(); ++i) patch[line + i] += height * shares[i];
    }
  }
  for (std::size_t i = 0; i < patch.size(); ++i) {
    const u64 cell = (allBins.first + i / allPads.size()) * row.pads + allPads.first + i % allPads.size();
    if (patch[i] > faintestSignal) signals.push_back({cell, static_cast<f32>(patch[i]), particle});
  }
}

/// A sample of noise alone, given that it passed the threshold.
double drawNoiseDigit(const Electronics& electronics, Random& random) {
  const double rarity = (1 - random.uniform()) * noiseOccupancy(electronics);
  double adc = thresholdOf(electronics);
  while (adc < largestAdc && chanceAbove(adc + 0.5, electronics.noiseAdc) >= rarity) ++adc;
  return adc;
}

}  // namespace

double noiseOccupancy(const Electronics& electronics) {
  return chanceAbove(thresholdOf(electronics) - 0.5, electronics.noiseAdc);
}

void digitiseRow(const Detector& detector, u32 sector, u32 row, u64 timeBins,
                 std::span<const LabelledCrossing> crossings, Random& random, DigitColumns& digits,
                 std::vector<i32>& particles) {
  const PadRow& padRow = detector.modules[sector].rows[row];
  const Electronics& electronics = detector.electronics;
  std::vector<Signal> signals;
  for (const LabelledCrossing& crossing : crossings) {
    addSignals(detector, padRow, timeBins, drawAvalanches(detector, crossing, random), crossing.particle, signals);
  }
  std::ranges::stable_sort(signals, {}, &Signal::cell);

  const auto keep = [&](u64 cell, double adc, i32 particle) {
    digits.append(sector, row, static_cast<u32>(cell % padRow.pads), static_cast<u32>(cell / padRow.pads),
                  static_cast<u32>(std::min(adc, largestAdc)));
    particles.push_back(particle);
  };
  // Empty cells are not visited: the distance from one that fires to the next is drawn.
  const u64 cells = timeBins * padRow.pads;
  const double logQuiet = std::log1p(-noiseOccupancy(electronics));
  const auto noiseFrom = [&](u64 cell) {
    const double quiet = logQuiet < 0 ? random.exponential(1) / -logQuiet : static_cast<double>(cells);
    return cell + static_cast<u64>(std::min(quiet, static_cast<double>(cells)));
  };
  u64 nextNoise = noiseFrom(0);
  for (auto signal = signals.begin();;) {
    const u64 cell = signal != signals.end() ? signal->cell : cells;
    for (; nextNoise < cell; nextNoise = noiseFrom(nextNoise + 1))
      keep(nextNoise, drawNoiseDigit(electronics, random), -1);
    if (signal == signals.end()) return;
    if (nextNoise == cell) nextNoise = noiseFrom(cell + 1);

    const auto end = std::find_if(signal, signals.end(), [&](const Signal& other) { return other.cell != cell; });
    const i32 particle = std::ranges::max_element(signal, end, {}, &Signal::charge)->particle;
    double charge = random.normal(electronics.noiseAdc);
    for (; signal != end; ++signal) charge += signal->charge;
    if (const double adc = std::floor(charge + 0.5); adc >= thresholdOf(electronics)) keep(cell, adc, particle);
  }
}

}  // namespace driftline
