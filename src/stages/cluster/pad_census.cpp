#include "stages/cluster/pad_census.hpp"

#include <algorithm>

#include "detector/coordinates.hpp"
#include "detector/geometry_tables.hpp"
#include "detector/pad_numbers.hpp"
#include "event/crowding.hpp"
#include "stages/cluster/calibration_kernels.hpp"

namespace driftline {

u32 fewestNoisySamples(const Detector& detector) {
  return static_cast<u32>(std::clamp<u64>(binsOfOneDrift(detector) / 10 * 9, 100, digitTimeLimit));
}

std::vector<u8> rowsSparedFromMasking(const Detector& detector, const std::vector<Flood>& floods) {
  if (floods.empty()) return {};
  const std::vector<u32> modules = floodedModules(detector, floods);
  if (2 * modules.size() > detector.modules.size()) return {};
  const std::vector<u32> firstRow = firstRows(detector);
  std::vector<u8> spared(firstRow.back());
  for (const u32 module : modules)
    std::fill(spared.begin() + firstRow[module], spared.begin() + firstRow[module + 1], 1);
  return spared;
}

std::vector<PadAddress> padsToMask(const Frame& frame, const ClusterSettings& settings, const PadCensus& census,
                                   Counts& counts) {
  const PadNumbers numbers(frame.detector);
  const std::vector<u8> spared = rowsSparedFromMasking(frame.detector, census.floods);
  const NoiseRule rule{settings.noisyShare, fewestNoisySamples(frame.detector)};
  std::vector<u32> samples = census.samples;
  for (const PadAddress& dead : frame.deadPads) samples[numbers.of(dead.sector, dead.row, dead.pad)] = 0;

  std::vector<PadAddress> masked = frame.deadPads;
  for (u32 sector = 0; sector < frame.detector.modules.size(); ++sector) {
    for (u32 row = 0; row < frame.detector.modules[sector].rows.size(); ++row) {
      const std::size_t number = numbers.firstRow()[sector] + row;
      if (!spared.empty() && spared[number] != 0) continue;
      const u32 bins = census.rowLimits[2 * number + 1] - ~census.rowLimits[2 * number] + 1;
      for (u32 pad = 0; pad < numbers.padsOf(sector, row); ++pad) {
        if (!rule.isNoisy(samples[numbers.of(sector, row, pad)], bins)) continue;
        masked.push_back({static_cast<u8>(sector), static_cast<u8>(row), static_cast<u16>(pad)});
      }
    }
  }
  addCount(counts, "noisy_pads", masked.size() - frame.deadPads.size());
  addCount(counts, "pads_with_digits", samples.size() - static_cast<u64>(std::ranges::count(samples, 0U)));
  return masked;
}

}  // namespace driftline
