// The 7 x 7 cells round a peak. A set of cells is a word with bit `8 * line + column`; lines are time bins and columns
// are pads. Column 7 is in no set, which keeps a step along a line from wrapping into the next.
#pragma once

#include "portable/scalar.hpp"
#include "stages/cluster/charges.hpp"

namespace driftline {

constexpr u32 windowReach = 3;
constexpr u32 windowSide = 2 * windowReach + 1;
constexpr u32 peakCell = 8 * windowReach + windowReach;
constexpr u64 firstColumnCells = 0x0001010101010101UL;
constexpr u64 windowCells = 0x7F * firstColumnCells;

DL_FN u64 cellSet(u32 cell) { return u64{1} << cell; }
DL_FN i32 padStepOf(u32 cell) { return asSigned(cell % 8) - i32{windowReach}; }
DL_FN i32 timeStepOf(u32 cell) { return asSigned(cell / 8) - i32{windowReach}; }

template <class Visit>
DL_FN void forEachCell(u64 cells, Visit visit) {
  for (; cells != 0; cells &= cells - 1) visit(lowestBit(cells));
}

/// The cells, and those that share a side or a corner with them.
DL_FN u64 withNeighbours(u64 cells) {
  const u64 wide = (cells | cells << 1U | cells >> 1U) & windowCells;
  return wide | wide << 8U | wide >> 8U;
}

/// What can be reached from the peak through `cells`.
DL_FN u64 connectedToPeak(u64 cells) {
  u64 reached = withNeighbours(withNeighbours(cellSet(peakCell)) & cells) & cells;
  for (u64 before = 0; reached != before;) {
    before = reached;
    reached = withNeighbours(reached) & cells;
  }
  return reached;
}

class Window {
 public:
  u64 measured = 0;  ///< cells with a digit
  u64 filled = 0;    ///< also those of masked pads that were guessed
  u64 masked = 0;

  DL_FN Window(const Charges& charges, u32 row, u32 digit) {
    const DigitView& digits = charges.digits;
    const u32 firstTime = digits.time[digit] - windowReach;
    const u32 firstPad = digits.pad[digit] - windowReach;
    // Whole time bins are passed without a branch, since which of their pads are inside cannot be predicted.
    const auto take = [&](u32 index) DL_LAMBDA {
      const u32 line = digits.time[index] - firstTime;
      if (line >= windowSide) return false;
      const u32 cell = 8 * line + min(digits.pad[index] - firstPad, windowSide);
      samples_[cell] = digits.adc[index];
      measured |= cellSet(cell);
      return true;
    };
    const u32 first = charges.rowStart[row];
    const u32 end = charges.rowStart[row + 1];
    for (u32 index = digit; index > first && take(index - 1);) --index;
    for (u32 index = digit; index < end && take(index);) ++index;
    measured &= windowCells;
    filled = measured;
    if (!charges.masked.empty()) bridgeMaskedPads(charges, row, firstPad);
  }

  /// These two are for filled cells only.
  DL_FN u32 sample(u32 cell) const { return samples_[cell]; }
  DL_FN u32 charge(u32 cell) const { return samples_[cell] & highestCharge; }

 private:
  /// A masked pad between two with charge gets their mean, so that it does not cut a cluster in two.
  DL_FN void bridgeMaskedPads(const Charges& charges, u32 row, u32 firstPad) {
    const Span<const u8> ofRow = charges.masked.slice(charges.plane.firstPad[row], charges.plane.padsOf(row));
    for (u32 column = 0; column < windowSide; ++column) {
      if (firstPad + column < ofRow.size() && ofRow[firstPad + column] != 0) masked |= firstColumnCells << column;
    }
    measured &= ~masked;
    const u64 between = masked & measured << 1U & measured >> 1U;
    forEachCell(between, [&](u32 cell) DL_LAMBDA {
      samples_[cell] = static_cast<u16>((charge(cell - 1) + charge(cell + 1)) / 2);
    });
    filled = measured | between;
  }

  u16 samples_[8 * windowSide];
};

}  // namespace driftline
