#include "io/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "io/csv.hpp"
#include "io/table_header.hpp"
#include "io/whole_numbers.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

/// Whether the text could also be a whole number with its thousands set off, as "1,234" or "1.234".
bool looksGrouped(std::string_view text, std::size_t mark) {
  return mark >= 1 && mark <= 3 && text.size() == mark + 4 && text[0] >= '1' && text[0] <= '9' &&
         text.find_first_not_of("0123456789", mark + 1) == std::string_view::npos;
}

class TableParser {
 public:
  TableParser(const std::string& path, TableHeader header) : header_(std::move(header)) {
    table_.path = path;
    table_.kind = header_.kind;
    for (const TableField& field : header_.used) table_.columns.push_back(field.column);
  }

  Table parse() {
    const u64 unclosed = splitCsv(header_.body, header_.separator, header_.line + 1,
                                  [this](u64 line, CsvFields fields) { addRow(line, fields); });
    if (unclosed != 0) fail(unclosed, "a quote is never closed");
    if (comma_.line != 0 && !commaIsDecimal_) {
      fail(comma_.line, fmt::format("the comma in {} could mark decimals or thousands; write a point or leave it out",
                                    excerpt(comma_.text)));
    }
    return std::move(table_);
  }

 private:
  /// The first number that has a certain decimal mark.
  struct Sighting {
    u64 line = 0;
    std::string text;
  };

  void addRow(u64 line, CsvFields fields) {
    const auto surplus = fields.subspan(std::min(fields.size(), header_.fieldCount));
    const auto isCutOff = [&](const TableField& field) { return field.position >= fields.size(); };
    // Where runs of spaces separate, a missing field would shift those after it.
    const bool shifted = header_.separator == ' ' && fields.size() != header_.fieldCount;
    if (shifted || !std::ranges::all_of(surplus, &std::string::empty) || std::ranges::any_of(header_.used, isCutOff)) {
      fail(line, fmt::format("has {}, but the header on line {} has {}", counted(fields.size(), "field"), header_.line,
                             header_.fieldCount));
    }
    for (const TableField& field : header_.used) {
      // Beside sector, row and pad, it only matters that there is a channel.
      if (field.column == Column::channel && !field.required) continue;
      const std::string& text = fields[field.position];
      if (field.column == Column::event) {
        table_.event.push_back(parseWhole(text, field.column, line, parseUnsigned));
      } else if (field.column == Column::timestamp) {
        table_.timestamp.push_back(parseWhole(text, field.column, line, parseSigned));
      } else {
        table_.values.at(static_cast<std::size_t>(field.column)).push_back(parseCell(text, field, line));
      }
    }
    table_.lines.push_back(static_cast<u32>(line));
  }

  template <class T>
  T parseWhole(const std::string& text, Column column, u64 line, std::optional<T> (*exactly)(std::string_view)) {
    if (text.empty()) fail(line, fmt::format("'{}' is empty", columnName(column)));
    const std::optional<T> value = exactly(withPlainSigns(text));
    if (!value) {
      fail(line,
           fmt::format("'{}' is {}, but must be a whole number from {} to {}, with all its digits", columnName(column),
                       excerpt(text), std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    }
    noteDecimalMark(text, column, line);
    return *value;
  }

  /// With an ASCII minus and a decimal point. Valid until the next call.
  std::string_view withPlainSigns(const std::string& text) {
    constexpr std::string_view minusSign = "\u2212";
    const std::size_t comma = text.find(',');
    if (comma == std::string::npos && !text.starts_with(minusSign)) return text;
    plain_ = text;
    if (comma != std::string::npos) plain_[comma] = '.';
    if (plain_.starts_with(minusSign)) plain_.replace(0, minusSign.size(), "-");
    return plain_;
  }

  double parseCell(const std::string& text, const TableField& field, u64 line) {
    if (text.empty()) {
      if (field.required) fail(line, fmt::format("'{}' is empty", columnName(field.column)));
      return std::numeric_limits<double>::quiet_NaN();
    }
    const std::optional<double> value = parseNumber(withPlainSigns(text));
    if (!value)
      fail(line, fmt::format("'{}' is {}, which is not a finite number", columnName(field.column), excerpt(text)));
    noteDecimalMark(text, field.column, line);
    return *value;
  }

  /// A file keeps to one decimal mark, since the other one would set off thousands.
  void noteDecimalMark(const std::string& text, Column column, u64 line) {
    const auto mark = static_cast<std::size_t>(
        std::ranges::find_if(text, [](char letter) { return letter == '.' || letter == ','; }) - text.begin());
    if (mark == text.size()) return;
    Sighting& first = text[mark] == ',' ? comma_ : point_;
    if (first.line == 0) first = {line, text};
    if (comma_.line != 0 && point_.line != 0) {
      fail(line,
           fmt::format("decimal marks are mixed: {} on line {} and {} on line {}; use one, and none for thousands",
                       excerpt(point_.text), point_.line, excerpt(comma_.text), comma_.line));
    }
    const bool reachesThousands = column == Column::time || column == Column::qTot || column == Column::qMax ||
                                  column == Column::adc || column == Column::channel || column == Column::event ||
                                  column == Column::timestamp;
    if (text[mark] == ',' && (!reachesThousands || !looksGrouped(text, mark))) commaIsDecimal_ = true;
  }

  [[noreturn]] void fail(u64 line, std::string_view problem) const {
    throw Error(fmt::format("{}:{}: {}", table_.path, line, problem));
  }

  TableHeader header_;
  Table table_;
  std::string plain_;
  Sighting comma_, point_;
  bool commaIsDecimal_ = false;
};

}  // namespace

TableForms inputTableForms() {
  using enum Column;
  return {{{TableKind::digits, {sector, row, pad, time, adc}, {event, timestamp, channel}},
           {TableKind::digits, {channel, time, adc}, {event, timestamp}},
           {TableKind::clusters, {sector, row, pad, time}, {qTot, qMax, sigmaPad, sigmaTime, flags, event, timestamp}},
           {TableKind::points, {x, y, z}, {sector, row, qTot, event, timestamp}}},
          "points need x,y,z and clusters need sector,row,pad,time; digits need adc too",
          "is not an HDF5 file, nor a table with a header line"};
}

Table readTable(const std::string& path, const TableForms& forms) {
  const std::string text = readText(path, maxTableBytes);
  return TableParser(path, findTableHeader(text, path, forms)).parse();
}

}  // namespace driftline
