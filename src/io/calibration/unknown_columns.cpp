#include "io/calibration/unknown_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/tables/table_header.hpp"
#include "support/text.hpp"

namespace driftline {

void warnOfUnknownColumns(const std::string& path, const std::vector<std::string>& headings,
                          const std::vector<Column>& known, std::vector<std::string>& warnings) {
  constexpr std::array<std::string_view, 8> evidence{"chances", "fired",   "hits",    "noise",
                                                     "reason",  "samples", "signals", "tracks"};
  std::vector<std::string_view> names(known.size());
  std::ranges::transform(known, names.begin(), columnName);
  for (const std::string& heading : headings) {
    const std::string name = plainName(heading);
    if (name.empty() || name.ends_with("error") || std::ranges::count(evidence, name) > 0) continue;
    if (std::ranges::count(names, name, plainName) > 0) continue;
    warnings.push_back(fmt::format("{}: the column {} is ignored; the known ones are {}", path, excerpt(heading),
                                   fmt::join(names, ", ")));
  }
}

}  // namespace driftline
