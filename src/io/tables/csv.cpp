#include "io/tables/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include "support/text.hpp"

namespace driftline {
namespace {

/// Each byte could be a field, which takes 32.
constexpr std::size_t maxRecordBytes = std::size_t{1} << 20;

/// What the parser's callbacks have gathered of one record.
struct CsvRecord {
  bool dropEmptyFields = false;
  std::vector<std::string> fields;
  bool complete = true;

  void add(std::string_view text) {
    const std::string_view field = trimmed(text);
    if (!field.empty() || !dropEmptyFields) fields.emplace_back(field);
  }
};

void addField(void* characters, std::size_t size, void* context) {
  static_cast<CsvRecord*>(context)->add({static_cast<const char*>(characters), size});
}

/// Nearly all lines of numbers have no quotes, and this is several times faster than the parser.
void splitPlainLine(std::string_view line, char separator, CsvRecord& record) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != separator) continue;
    record.add(line.substr(start, at - start));
    start = at + 1;
  }
  record.add(line.substr(start));
  record.complete = true;
}

void endRecord(int /*terminator*/, void* context) { static_cast<CsvRecord*>(context)->complete = true; }

/// A row may begin with a spreadsheet's error, such as #DIV/0! or #N/A, and must not vanish as a comment.
bool isComment(std::string_view line, char separator) {
  if (!line.starts_with('#')) return false;
  const std::size_t end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ#/0!?");
  const bool startsWithError = end > 1 && end + 1 < line.size() && line[end] == separator &&
                               line.find_first_of("0123456789", end) != std::string_view::npos;
  return separator == ' ' || !startsWithError;
}

}  // namespace

std::optional<CsvFault> splitCsv(std::string_view text, char separator, u64 firstLine,
                                 const std::function<void(u64, CsvFields)>& record) {
  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, std::min(text.size() + 1, std::size_t{1} << 16));
  CsvRecord current;
  current.dropEmptyFields = separator == ' ';
  const auto feed = [&](std::string_view piece) {
    if (csv_parse(&parser, piece.data(), piece.size(), addField, endRecord, &current) != piece.size()) {
      throw std::bad_alloc();
    }
  };

  // Fed line by line, so that records know their lines and comments need no quoting.
  u64 recordLine = 0;
  std::size_t recordBytes = 0;
  for (u64 number = firstLine; !text.empty(); ++number) {
    const std::string_view line = takeLine(text);
    const bool starts = current.complete;
    if (starts) {
      if (trimmed(line).empty() || isComment(trimmed(line), separator)) continue;
      recordLine = number;
      recordBytes = 0;
      current.fields.clear();
      current.complete = false;
    }
    recordBytes += line.size() + (starts ? 0 : 1);
    if (recordBytes > maxRecordBytes) {
      return CsvFault{recordLine, std::string(starts ? "the line is longer than" : "a quote is not closed within") +
                                      " the limit of " + withThousands(maxRecordBytes) + " bytes"};
    }
    if (starts && line.find('"') == std::string_view::npos) {
      splitPlainLine(line, separator, current);
    } else {
      feed(line);
      feed("\n");
    }
    if (current.complete && !std::ranges::all_of(current.fields, &std::string::empty))
      record(recordLine, current.fields);
  }
  if (current.complete) return std::nullopt;
  return CsvFault{recordLine, "a quote is never closed"};
}

}  // namespace driftline
