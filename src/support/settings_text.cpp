#include "support/settings_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/toml.hpp"

namespace driftline {
namespace {

/// Words that may stand for a setting's values, from 0 upwards. Settings are always written as numbers.
std::vector<std::string_view> wordsFor(const Setting& setting) {
  if (setting.key == "compress.reject") return {"none", "a", "b"};
  return {};
}

std::optional<double> valueOfWord(const Setting& setting, std::string_view text) {
  const std::vector<std::string_view> words = wordsFor(setting);
  const auto word = std::ranges::find(words, lowerCase(text));
  return word == words.end() ? std::nullopt : std::optional(static_cast<double>(word - words.begin()));
}

std::string allowedValues(const Setting& setting) {
  if (std::holds_alternative<bool*>(setting.value)) return "true or false";
  const std::string unit = setting.unit.empty() ? "" : fmt::format(" ({})", setting.unit);
  const char* kind = std::holds_alternative<u32*>(setting.value) ? "a whole number" : "a number";
  const std::vector<std::string_view> words = wordsFor(setting);
  const std::string others = words.empty() ? "" : fmt::format(R"(, or one of "{}")", fmt::join(words, R"(", ")"));
  return fmt::format("{} from {:.10g} to {:.10g}{}{}", kind, setting.lowest, setting.highest, unit, others);
}

const Setting& findSetting(std::span<const Setting> settings, std::string_view key, std::string_view where) {
  std::vector<std::string_view> keys;
  for (const Setting& setting : settings) {
    if (setting.key == key) return setting;
    keys.push_back(setting.key);
  }
  throw UsageError(
      fmt::format("{}: unknown setting {}; the nearest is '{}', and `driftline settings` lists them all; "
                  "a newer release may have more",
                  where, excerpt(key), nearestName(key, keys)));
}

/// Returns false, and changes nothing, if the setting does not allow the value.
bool store(const Setting& setting, double value) {
  if (bool* const* flag = std::get_if<bool*>(&setting.value)) {
    if (value != 0 && value != 1) return false;
    **flag = value != 0;
  } else if (u32* const* whole = std::get_if<u32*>(&setting.value)) {
    if (value < setting.lowest || value > setting.highest || value != std::floor(value)) return false;
    **whole = static_cast<u32>(value);
  } else {
    // Compared as stored, so that a limit such as 0.1 is itself allowed however it was written.
    const auto real = static_cast<f32>(value);
    if (!std::isfinite(real) || real < static_cast<f32>(setting.lowest) || real > static_cast<f32>(setting.highest)) {
      return false;
    }
    *std::get<f32*>(setting.value) = real;
  }
  return true;
}

void assign(const Setting& setting, std::optional<double> value, std::string_view where) {
  if (!value || !store(setting, *value)) {
    throw UsageError(fmt::format("{}: {} must be {}", where, setting.key, allowedValues(setting)));
  }
}

void applyTable(std::span<const Setting> settings, const TomlValue& table, const std::string& prefix,
                std::string_view sourceName) {
  for (const TomlValue& item : table.items) {
    if (item.kind == TomlValue::Kind::table) {
      applyTable(settings, item, prefix + item.key + ".", sourceName);
      continue;
    }
    const std::string where = fmt::format("{}:{}", sourceName, item.line);
    const Setting& setting = findSetting(settings, prefix + item.key, where);
    const bool fits = item.kind == TomlValue::Kind::number ||
                      (item.kind == TomlValue::Kind::boolean && std::holds_alternative<bool*>(setting.value));
    assign(setting, fits ? std::optional(item.number) : valueOfWord(setting, item.text), where);
  }
}

std::string formatLine(const Setting& setting) {
  return std::visit([&](const auto* value) { return fmt::format("{} = {}\n", setting.key, *value); }, setting.value);
}

}  // namespace

void applyAssignment(std::span<const Setting> settings, std::string_view assignment) {
  const std::string where = "--set " + printable(assignment);
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) throw UsageError(where + ": expected stage.key=value");
  applySetting(settings, assignment.substr(0, equals), assignment.substr(equals + 1), where);
}

void applySetting(std::span<const Setting> settings, std::string_view key, std::string_view value,
                  std::string_view where) {
  const Setting& setting = findSetting(settings, trimmed(key), where);
  const std::string text = lowerCase(trimmed(value));
  std::optional<double> number = parseNumber(text);
  if (std::holds_alternative<bool*>(setting.value) && (text == "true" || text == "false")) {
    number = text == "true" ? 1 : 0;
  }
  assign(setting, number ? number : valueOfWord(setting, text), where);
}

void applyConfig(std::span<const Setting> settings, std::string_view toml, std::string_view sourceName) {
  applyTable(settings, parseToml(toml, sourceName), "", sourceName);
}

std::string formatSettings(std::span<const Setting> settings) {
  std::string text;
  for (const Setting& setting : settings) text += formatLine(setting);
  return text;
}

std::string explainSettings(std::span<const Setting> settings, std::span<const Setting> defaults) {
  std::string text =
      "# A setting's unit follows its range, in brackets. One without a unit is a count or a pure number.\n";
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const std::string usual =
        std::visit([](const auto* value) { return fmt::format("{}", *value); }, defaults[i].value);
    text += fmt::format("\n# {}\n# default {}; {}\n{}", settings[i].meaning, usual, allowedValues(settings[i]),
                        formatLine(settings[i]));
  }
  return text;
}

}  // namespace driftline
