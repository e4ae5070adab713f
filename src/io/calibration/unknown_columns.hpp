#pragma once

#include <string>
#include <vector>

#include "io/tables/table.hpp"

namespace driftline {

/// Warns of each heading that is neither `known` nor one that `calibrate` writes beside its values: it may be an
/// optional column that is misspelt.
void warnOfUnknownColumns(const std::string& path, const std::vector<std::string>& headings,
                          const std::vector<Column>& known, std::vector<std::string>& warnings);

}  // namespace driftline
