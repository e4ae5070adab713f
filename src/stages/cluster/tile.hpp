// A stretch of one row as a dense image in a block's shared memory. Only cells with a digit are ever written, and a
// tile starts wherever there is work, so empty cells and empty time cost nothing.
#pragma once

#include "portable/block.hpp"
#include "portable/partition_point.hpp"
#include "stages/cluster/charges.hpp"
#include "stages/cluster/window.hpp"

namespace driftline {

/// Holds a whole window on a row of 1,024 pads, with room to spare.
constexpr u32 tileCells = 14000;

class Tile {
 public:
  u32 row;

  /// Its own time bins start with that of the digit `first`.
  DL_FN Tile(const Charges& charges, u16* cells, u32 first)
      : row(charges.plane.rowOf(charges.digits, first)),
        cells_(cells),
        stride_(charges.plane.padsOf(row) + windowReach),
        firstTime_(charges.digits.time[first]) {}

  /// The first bin that is too late to have its whole window here.
  DL_FN u32 endTime() const { return firstTime_ + (tileCells - 8) / stride_ - 2 * windowReach; }

  DL_FN u16& at(u32 pad, u32 time) const {
    return cells_[(time + windowReach - firstTime_) * stride_ + windowReach + pad];
  }
  DL_FN Window windowAt(u32 pad, u32 time) const { return {&at(pad, time), asSigned(stride_)}; }

 private:
  u16* cells_;
  u32 stride_;  ///< one line's right margin is the left one of the next
  u32 firstTime_;
};

/// A masked pad between two with charge gets their mean, so that it does not cut a cluster in two. That is never above
/// both, so it cannot be a peak.
DL_FN void bridgeMaskedPad(const Tile& tile, Span<const u8> masked, u32 padBefore, u32 time) {
  if (padBefore + 2 >= masked.size() || masked[padBefore] != 0 || masked[padBefore + 1] == 0 ||
      masked[padBefore + 2] != 0)
    return;
  const u32 after = tile.at(padBefore + 2, time);
  if (after != 0) tile.at(padBefore + 1, time) = static_cast<u16>((tile.at(padBefore, time) + after) / 2);
}

/// Covers the items from `first` up to `end` with tiles, and calls `work(tile, firstItem, count)` for each. The items'
/// digits are `digitOf(item)`, and rise.
template <class DigitOf, class Work>
DL_FN void forEachTile(Block block, const Charges& charges, u16* cells, u32 first, u32 end, DigitOf digitOf,
                       Work work) {
  const DigitView& digits = charges.digits;
  block.each(tileCells, [&](u32 cell) DL_LAMBDA { cells[cell] = 0; });
  while (first < end) {
    const Tile tile(charges, cells, digitOf(first));
    const u32 rowEnd = charges.rowStart[tile.row + 1];
    const u32 earliest = digits.time[digitOf(first)];
    const u32 endTime = min(tile.endTime(), charges.eventStart(earliest) + (1U << charges.slotBits));
    const u32 next = partitionPoint(
        first, end, [&](u32 item) DL_LAMBDA { return digitOf(item) < rowEnd && digits.time[digitOf(item)] < endTime; });
    const u32 latest = digits.time[digitOf(next - 1)];
    const Span<const u8> masked = charges.maskOf(tile.row, earliest);
    const u32 margin = (windowReach + 1) * charges.plane.padsOf(tile.row);
    const u32 from = partitionPoint(max(digitOf(first), charges.rowStart[tile.row] + margin) - margin, digitOf(first),
                                    [&](u32 at) DL_LAMBDA { return digits.time[at] + windowReach < earliest; });
    const u32 to = partitionPoint(digitOf(next - 1), min(digitOf(next - 1) + margin, rowEnd),
                                  [&](u32 at) DL_LAMBDA { return digits.time[at] <= latest + windowReach; });

    block.each(to - from, [&](u32 at) DL_LAMBDA {
      const u32 pad = digits.pad[from + at];
      if (masked.empty() || masked[pad] == 0)
        tile.at(pad, digits.time[from + at]) = static_cast<u16>(charges.at(from + at));
    });
    block.each(masked.empty() ? 0 : to - from,
               [&](u32 at) DL_LAMBDA { bridgeMaskedPad(tile, masked, digits.pad[from + at], digits.time[from + at]); });
    work(tile, first, next - first);
    block.each(to - from, [&](u32 at) DL_LAMBDA {
      u16* cell = &tile.at(digits.pad[from + at], digits.time[from + at]);
      cell[0] = 0;
      cell[1] = 0;  // may have been bridged
    });
    first = next;
  }
}

}  // namespace driftline
