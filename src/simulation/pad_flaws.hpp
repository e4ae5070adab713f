// What is wrong with single pads.
#pragma once

#include <span>
#include <vector>

#include "detector/pad_numbers.hpp"
#include "event/frame.hpp"

namespace driftline {

struct PadFlaws {
  PadCalibration calibration;    ///< what reconstruction would need to undo
  std::vector<PadAddress> dead;  ///< these see no charge and no noise
  std::vector<PadAddress> hot;   ///< their noise is hotNoisePerThreshold times the threshold
};

constexpr double hotNoisePerThreshold = 2;

enum class PadHealth : u8 { good, dead, hot };

/// One row's pads. Each list is empty, or has a value for each.
struct RowFlaws {
  std::span<const f32> pedestals, gains, timeOffsets;
  std::span<const PadHealth> healths;

  double pedestal(std::size_t pad) const { return pedestals.empty() ? 0 : pedestals[pad]; }
  double timeOffset(std::size_t pad) const { return timeOffsets.empty() ? 0 : timeOffsets[pad]; }
  bool is(PadHealth health, std::size_t pad) const { return !healths.empty() && healths[pad] == health; }
  double gain(std::size_t pad) const {
    if (is(PadHealth::dead, pad)) return 0;
    return gains.empty() ? 1 : gains[pad];
  }
};

class FlawedPads {
 public:
  /// Keeps a reference to `flaws`.
  FlawedPads(const Detector& detector, const PadFlaws& flaws) : numbers_(detector), tables_(&flaws.calibration) {
    if (!flaws.dead.empty() || !flaws.hot.empty()) healths_.resize(numbers_.count(), PadHealth::good);
    for (const PadAddress& at : flaws.hot) healths_[numbers_.of(at.sector, at.row, at.pad)] = PadHealth::hot;
    for (const PadAddress& at : flaws.dead) healths_[numbers_.of(at.sector, at.row, at.pad)] = PadHealth::dead;
  }

  u32 count() const { return numbers_.count(); }

  RowFlaws of(u32 sector, u32 row) const {
    const auto own = [&]<class T>(const std::vector<T>& all) {
      return all.empty() ? std::span<const T>()
                         : std::span(all).subspan(numbers_.of(sector, row, 0), numbers_.padsOf(sector, row));
    };
    return {own(tables_->pedestal), own(tables_->gain), own(tables_->timeOffset), own(healths_)};
  }

 private:
  PadNumbers numbers_;
  const PadCalibration* tables_;
  std::vector<PadHealth> healths_;
};

}  // namespace driftline
