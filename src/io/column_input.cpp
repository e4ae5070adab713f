#include "io/column_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "detector/detector_file.hpp"
#include "io/table_frame.hpp"
#include "io/table_row.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

std::string datasetOf(Column column) { return fmt::format("/{}", columnName(column)); }

std::optional<TableLayout> layoutOf(const Hdf5Reader& file) {
  for (const TableLayout& layout : inputTableForms().layouts) {
    if (std::ranges::all_of(layout.required, [&](Column column) { return file.has(datasetOf(column)); })) return layout;
  }
  return std::nullopt;
}

void addColumn(const Hdf5Reader& file, Column column, bool required, Table& table) {
  const std::string name = datasetOf(column);
  table.columns.push_back(column);
  if (column == Column::event) {
    table.event = file.read<u64>(name, {table.rows()});
  } else if (column == Column::timestamp) {
    table.timestamp = file.read<i64>(name, {table.rows()});
  } else if (column != Column::channel || required) {  // beside sector, row and pad, it only matters that there is one
    std::vector<double>& values = table.values.at(static_cast<std::size_t>(column));
    values = file.read<double>(name, {table.rows()});
    const auto bad =
        std::ranges::find_if(values, [&](double x) { return std::isinf(x) || (required && std::isnan(x)); });
    if (bad == values.end()) return;
    TableRow(table, bad - values.begin()).fail(fmt::format("'{}' is empty, NaN or infinite", columnName(column)));
  }
}

Table tableOfColumns(const Hdf5Reader& file) {
  const std::optional<TableLayout> layout = layoutOf(file);
  if (!layout) file.fail("a column is missing: " + inputTableForms().needs);
  const u64 rows = file.length(datasetOf(layout->required.front()));
  if (rows > maxClusters)
    file.fail(fmt::format("has {}; the limit is {}", counted(rows, "row"), withThousands(maxClusters)));
  Table table{.path = file.path(), .isText = false, .kind = layout->kind};
  table.lines.resize(rows);
  std::iota(table.lines.begin(), table.lines.end(), 0);
  for (const Column column : layout->required) addColumn(file, column, true, table);
  for (const Column column : layout->optional) {
    if (file.has(datasetOf(column))) addColumn(file, column, false, table);
  }
  return table;
}

Input readColumnTable(const Hdf5Reader& file, FrameOverrides overrides) {
  if (!overrides.detector && file.has("/detector")) {
    overrides.detector = parseDetector(file.text("/detector"), file.path() + ":/detector");
  }
  if (!overrides.bz && file.hasAttribute("bz")) overrides.bz = readField(file);
  if (!overrides.readout && file.hasAttribute("readout")) overrides.readout = readReadout(file);
  Input input = frameFromTable(tableOfColumns(file), overrides);
  if (file.hasAttribute("n_time_bins")) input.frame.timeBins = std::max(input.frame.timeBins, readTimeBins(file));
  return input;
}

}  // namespace

bool claimsAFormat(const Hdf5Reader& file) {
  return file.hasAttribute("format") || (file.hasAttribute("version") && file.has("/detector"));
}

bool isColumnTable(const Hdf5Reader& file) { return layoutOf(file).has_value(); }

Input readFrameOrColumns(const Hdf5Reader& file, const FrameOverrides& overrides, ClusterColumns spare) {
  if (!claimsAFormat(file)) return readColumnTable(file, overrides);
  Input input;
  input.frame = readFrame(file, overrides, input.warnings, std::move(spare));
  warnOfUnusedFieldMap(file, input.frame, input.warnings);
  return input;
}

}  // namespace driftline
