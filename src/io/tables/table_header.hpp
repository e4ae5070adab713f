// Finding a table's header among the lines above its data.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/tables/table.hpp"

namespace driftline {

struct TableField {
  Column column;
  std::size_t position;  ///< among a record's fields
  bool required;
};

struct TableHeader {
  TableKind kind = TableKind::points;
  char separator = ',';
  u64 line = 0;
  std::vector<std::string> names;  ///< of all fields, as written but without their units
  std::vector<TableField> used;
  std::string_view body;  ///< the text after the header's line
};

/// The header is the first line that, split at one of the usual separators, names all that a kind of table needs.
TableHeader findTableHeader(std::string_view text, const std::string& path, const TableForms& forms);

/// For columns of any names. The header is the first line that names all the `required`; or, if there are none, the
/// first line of words above a row of as many fields that has a number. `used` has the fields that are a Column.
TableHeader findNamedHeader(std::string_view text, const std::string& path, const std::vector<std::string>& required);

/// What counts when names are compared: no letter case, spaces, hyphens, underscores or unit.
std::string plainName(std::string_view heading);

}  // namespace driftline
