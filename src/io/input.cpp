#include "io/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "archive/archive.hpp"
#include "io/calibration.hpp"
#include "io/column_input.hpp"
#include "io/foreign_formats.hpp"
#include "io/table_frame.hpp"
#include "io/table_header.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

constexpr std::array<std::string_view, 6> chargeLikeNames{"amplitude", "amp", "charge", "signal", "sample", "value"};

/// The same rules as in python/driftline/_columns.py, which sees the tables of other formats.
void warnOfMisnamedColumns(const std::string& path, const std::vector<std::string>& headings, bool lacksEvent,
                           bool lacksCharge, std::vector<std::string>& warnings) {
  for (const std::string& heading : headings) {
    std::string name = plainName(heading);
    if (name.ends_with('s')) name.pop_back();
    const bool suggestsEvent = name.find("event") != std::string::npos || name.find("evt") != std::string::npos ||
                               name == "ev" || name == "trigger";
    if (lacksEvent && suggestsEvent) {
      warnings.push_back(fmt::format("{}: the column {} is ignored; if it numbers the events, name it 'event'", path,
                                     excerpt(heading)));
    } else if (lacksCharge && std::ranges::count(chargeLikeNames, name) > 0) {
      warnings.push_back(
          fmt::format("{}: the column {} is ignored, and the rows are read as clusters; name it 'adc' if they are "
                      "digits, or else 'q_tot'",
                      path, excerpt(heading)));
    }
  }
}

Input readTextTable(const std::string& path, const FrameOverrides& overrides) {
  const Table table = readTable(path);
  const bool lacksEvent = std::ranges::count(table.columns, Column::event) == 0;
  const bool lacksCharge = table.kind == TableKind::clusters && std::ranges::count(table.columns, Column::qTot) == 0;
  std::vector<std::string> used, headings;
  for (const Column column : table.columns) used.emplace_back(columnName(column));
  try {
    if (lacksEvent || lacksCharge) headings = findNamedHeader(readText(path, maxTableBytes), path, used).names;
  } catch (const Error&) {
    headings.clear();  // it also objects to columns that this table does not use
  }
  Input input = frameFromTable(table, overrides);
  warnOfMisnamedColumns(path, headings, lacksEvent, lacksCharge, input.warnings);
  return input;
}

/// Hdf5Reader does not list datasets, so the usual spellings are tried.
void warnOfMisnamedDatasets(const Hdf5Reader& file, Input& input) {
  std::vector<std::string> names{"Event",        "events", "eventID", "EventID", "eventId", "event_id", "eventNumber",
                                 "event_number", "evt",    "evtID",   "evt_id",  "ev",      "trigger"};
  names.insert(names.end(), chargeLikeNames.begin(), chargeLikeNames.end());
  std::erase_if(names, [&](const std::string& name) { return !file.has("/" + name); });
  const bool lacksCharge = file.has("/pad") && !file.has("/adc") && !file.has("/q_tot");
  warnOfMisnamedColumns(file.path(), names, !file.has("/event"), lacksCharge, input.warnings);
}

}  // namespace

Input readUncalibratedInput(const std::string& path, const FrameOverrides& overrides, ClusterColumns spare) {
  // A pipe can be read only once, and HDF5 needs to seek.
  std::error_code ignored;
  if (std::filesystem::is_fifo(path, ignored)) return frameFromTable(readTable(path), overrides);
  if (looksLikeArchive(readFirstBytes(path, 8))) {
    throw Error(path + ": is an archive; `driftline decompress` turns it into a frame");
  }
  if (isForeignInput(path)) return readForeignInput(path, overrides);
  if (!isHdf5(path)) return readTextTable(path, overrides);
  const Hdf5Reader file(path);
  Input input = readFrameOrColumns(file, overrides, std::move(spare));
  if (!claimsAFormat(file)) warnOfMisnamedDatasets(file, input);
  return input;
}

void warnOfUnusedFieldMap(const Hdf5Reader& file, const Frame& frame, std::vector<std::string>& warnings) {
  if (frame.fieldMap || !file.has("/field_map")) return;
  warnings.push_back(file.path() + ": /field_map is not used, because --bz gives another field");
}

Input readInput(const std::string& path, const FrameOverrides& overrides) {
  Input input = readUncalibratedInput(path, overrides);
  calibrate(overrides.calibration, input.frame, input.warnings);
  return input;
}

}  // namespace driftline
