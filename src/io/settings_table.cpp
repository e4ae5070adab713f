#include "io/settings_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/csv.hpp"
#include "io/table_header.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/settings_text.hpp"
#include "support/text.hpp"
#include "support/toml.hpp"

namespace driftline {

void readSettingsTable(const std::string& path, std::string_view prefix, std::span<const Setting> settings) {
  std::vector<Setting> allowed;
  std::ranges::copy_if(settings, std::back_inserter(allowed),
                       [&](const Setting& setting) { return setting.key.starts_with(prefix); });
  const std::string text = readText(path, maxTomlBytes);
  const TableHeader header = findTableHeader(
      text, path, {{{TableKind::pads, {Column::setting, Column::value}, {}}}, "it needs the columns setting,value"});
  std::set<std::string> seen;
  const auto fault = splitCsv(header.body, header.separator, header.line + 1, [&](u64 line, CsvFields fields) {
    const std::string where = fmt::format("{}:{}", path, line);
    if (fields.size() <= std::max(header.used[0].position, header.used[1].position) ||
        !std::ranges::all_of(fields.subspan(std::min(fields.size(), header.fieldCount)), &std::string::empty)) {
      throw Error(
          fmt::format("{}: has {}, but the header has {}", where, counted(fields.size(), "field"), header.fieldCount));
    }
    const std::string key = lowerCase(fields[header.used[0].position]);
    std::string value = fields[header.used[1].position];
    std::ranges::replace(value, ',', '.');
    if (!seen.insert(key).second) throw Error(fmt::format("{}: {} is listed twice", where, excerpt(key)));
    try {
      applySetting(allowed, key, value, where);
    } catch (const UsageError& error) {
      throw Error(error.what());  // the fault is the file's, not the call's
    }
  });
  if (fault) throw Error(fmt::format("{}:{}: {}", path, fault->line, fault->problem));
  if (seen.empty()) throw Error(path + ": has no settings below its header");
}

}  // namespace driftline
