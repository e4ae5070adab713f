// The 7 x 7 cells round a peak. A set of cells is a word with bit `8 * line + column`; lines are time bins and columns
// are pads. Column 7 is in no set, which keeps a step along a line from wrapping into the next.
#pragma once

#include "portable/octet.hpp"

namespace driftline {

constexpr u32 windowReach = 3;
constexpr u32 windowSide = 2 * windowReach + 1;
constexpr u32 peakCell = 8 * windowReach + windowReach;
constexpr u64 firstColumnCells = 0x0001010101010101UL;
constexpr u64 windowCells = 0x7F * firstColumnCells;

/// The cells, and those that share a side or a corner with them.
DL_FN u64 withNeighbours(u64 cells) {
  const u64 wide = (cells | cells << 1U | cells >> 1U) & windowCells;
  return wide | wide << 8U | wide >> 8U;
}

/// What can be reached from the peak through `cells`.
DL_FN u64 connectedToPeak(u64 cells) {
  const auto grown = [cells](u64 from) DL_LAMBDA { return withNeighbours(from) & cells; };
  // Few clusters need more steps than these, so the loop's end is predictable.
  u64 reached = grown(grown(grown(grown(u64{1} << peakCell))));
  for (u64 before = 0; reached != before; reached = grown(before)) before = reached;
  return reached;
}

/// A view into a tile.
struct Window {
  const u16* peak;
  i32 stride;

  DL_FN u32 at(i32 padStep, i32 timeStep) const { return peak[timeStep * stride + padStep]; }
  DL_FN const u16* line(u32 number) const {
    return peak + ((asSigned(number) - i32{windowReach}) * stride - i32{windowReach});
  }

  DL_FN u64 cellsAbove(u32 level) const {
    u64 cells = 0;
    DL_UNROLL
    for (u32 number = 0; number < windowSide; ++number)
      cells |= u64{whichOfEightAbove(line(number), level)} << (8 * number);
    return cells & windowCells;
  }
};

}  // namespace driftline
