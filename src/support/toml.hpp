// A parsed TOML document as plain data, which keeps the parser's large header out of its readers.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "portable/types.hpp"

namespace driftline {

constexpr std::size_t maxTomlBytes = std::size_t{4} << 20;

struct TomlValue {
  enum class Kind { table, array, number, boolean, text, date };

  Kind kind = Kind::table;
  std::string key;  ///< in its table; an array's items repeat the array's
  u32 line = 0;
  double number = 0;  ///< 0 or 1 for a boolean
  std::string text;
  std::vector<TomlValue> items;  ///< of a table or array, in the file's order
};

/// For detector and config files. Checks the optional key `version` at the top, and leaves it out of the result. Throws
/// Error as "sourceName:line: cause".
TomlValue parseToml(std::string_view text, std::string_view sourceName);

}  // namespace driftline
