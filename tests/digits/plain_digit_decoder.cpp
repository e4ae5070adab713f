#include "digits/plain_digit_decoder.hpp"

#include <map>
#include <optional>
#include <tuple>

#include "archive/plain_reading.hpp"

namespace driftline::plain {
namespace {

Int coarse(Int x) { return low((x + 1) / 2, 7); }

struct CellReader {
  Stream in;
  Int w = high(in.plain.bits(10) + 1, 3);
  std::map<Int, Int> levels{};  ///< of the cells that have a digit
  Int c = 1, lastCell = 0, lastNumber = 0, value = 0;

  Int levelAt(Int cell) const { return levels.contains(cell) ? levels.at(cell) : 0; }

  Int binBesideCharge() {
    const Int l = levelAt(c - 1), u = levelAt(c - w), uu = levelAt(c - 2 * w), k = coarse(levelAt(c - w - 1));
    const Int trend = is(uu > 0) * (1 + is(uu >= u) + is(uu > u + 3));
    Int field = 1, a = l, b = is(l > 0) * coarse(levelAt(c - 2)), d = coarse(levelAt(c - w + 1));
    if (u > 0 && l == 0) std::tie(field, a, b) = std::tuple(2, u, coarse(uu));
    if (u > 0 && l > 0) std::tie(field, b, d) = std::tuple(3, u / 2, 2 * trend + u % 2);
    return in.symbol(field, join({{a >> 2, 2}, {b >> 1, 2}, {k >> 1, 2}, {d >> 1, 2}, {a >> 1}, {b}, {k}, {a}, {d}}));
  }

  /// Whether it announces the cell that it reaches. `rise` is set for a far digit.
  bool skip(std::optional<Int>& rise) {
    const auto above = levels.upper_bound(c - w + 1);
    const Int room = above == levels.end() ? 131072 : above->first + w - 1 - c;
    const Int e = width(room) - 1;
    const Int s = in.symbol(0, 64 * low(4 * e + (room * 4 >> e) % 4, 63));
    if (s == 63) {
      c = lastCell + 65536;
      rise = in.plain.bits(in.plain.bits(6));
    } else {
      c += s == 0 ? room : in.size(s - 1, 2, 0);
    }
    return s != 0;
  }

  /// Steps up to and over the next digit, and leaves its number and value.
  void next() {
    std::optional<Int> rise;
    Int b = 0;
    while (b == 0) {
      const bool isBesideCharge = levelAt(c - 1) + levelAt(c - w - 1) + levelAt(c - w) + levelAt(c - w + 1) > 0;
      if (!isBesideCharge && !skip(rise)) continue;
      b = isBesideCharge ? binBesideCharge() : in.symbol(0, 4096);
      c += 1;
    }
    value = in.size(b, 2, 0);
    lastNumber += rise.value_or(c - 1 - lastCell);
    lastCell = c - 1;
    levels[lastCell] = low(low(b, b / 2 + 2), 15);
  }
};

void addDigits(const std::vector<Bytes>& parts, DigitColumns& digits) {
  const u64 count = digits.size() + number(parts.at(0), 24, 4);
  const u64 bins = number(parts.at(0), 28, 4);
  Tables tables{{parts.at(4)}};
  for (Int field = 0; field < 4; ++field) tables.readNode(8192);

  BitString sizes{parts.at(5)};
  u64 sum = 0;
  for (Int at = 0, size = 0; digits.size() < count; at += size) {
    size += unfold(sizes.golomb(6));
    CellReader cells{{tables, {slice(parts.at(6), 2 * at, 2 * size)}}};
    for (u64 left = std::min<u64>(2048, count - digits.size()); left > 0; --left) {
      cells.next();
      const u64 pad = cells.lastNumber % cells.w, line = cells.lastNumber / cells.w;
      const u64 time = line % bins, row = line / bins, adc = cells.value - 1 + number(parts.at(0), 32, 4);
      digits.append(row / 256, row % 256, pad, time, adc);
      u64 h = ((row << 36U | time << 10U | pad) + 1) * 0x9E3779B97F4A7C15;
      h = ((h ^ h >> 32U) + adc) * 0xBF58476D1CE4E5B9;
      sum += h ^ h >> 32U;
    }
    cells.in.finish();
  }
  require(sum == number(parts.at(0), 0, 8));
}

}  // namespace
}  // namespace driftline::plain

namespace driftline {

DigitColumns decodeDigitsPlainly(Bytes file) {
  Bytes records = file.subspan(16);
  DigitColumns digits;
  for (u64 continues = 0, isContinued = 0x4000; isContinued != 0; continues = 0x8000) {
    isContinued = plain::number(records, 10, 2) & 0x4000U;
    plain::addDigits(plain::partsOf(records, 2 + continues + isContinued), digits);
  }
  return digits;
}

}  // namespace driftline
