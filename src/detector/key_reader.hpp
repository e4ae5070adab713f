#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/toml.hpp"

namespace driftline {

/// Both ends are allowed.
struct Range {
  double lowest, highest;
};

/// Reads one table of a detector file. Every mistake throws Error with the file, line and key.
class KeyReader {
 public:
  /// Refuses any key that is not among `known`. `name` is the table's dotted name, empty at the top.
  KeyReader(const TomlValue& table, std::string_view sourceName, std::string name,
            const std::vector<std::string_view>& known);

  bool has(std::string_view key) const { return find(key) != nullptr; }
  bool hasList(std::string_view key) const { return has(key) && find(key)->kind == TomlValue::Kind::array; }

  double number(std::string_view key, Range range) const;
  double numberOr(std::string_view key, Range range, double otherwise) const;
  bool flagOr(std::string_view key, bool otherwise) const;
  u32 wholeNumber(std::string_view key, Range range) const;
  std::vector<double> numbers(std::string_view key, Range range) const;
  std::vector<u32> wholeNumbers(std::string_view key, Range range) const;
  std::string text(std::string_view key) const;
  KeyReader table(std::string_view key, const std::vector<std::string_view>& known) const;

  /// The tables written as [[key]]; none if the key is absent.
  std::vector<KeyReader> tables(std::string_view key, const std::vector<std::string_view>& known) const;

  /// `problem` continues a sentence whose subject is the key.
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

 private:
  const TomlValue* find(std::string_view key) const;
  const TomlValue& require(std::string_view key) const;
  const std::vector<TomlValue>& requireList(std::string_view key) const;
  double checkedNumber(const TomlValue& value, Range range) const;
  u32 checkedWholeNumber(const TomlValue& value, Range range) const;
  std::string fullName(std::string_view key) const;
  [[noreturn]] void failAt(u32 line, std::string_view key, std::string_view problem) const;

  const TomlValue* table_;
  std::string_view sourceName_;
  std::string name_;
};

}  // namespace driftline
