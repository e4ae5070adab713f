#include "command_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace driftline {
namespace {

std::string shellWord(std::string_view text) {
  const auto isPlain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./,=:@%").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, isPlain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

/// One for each time that the option is given.
struct OptionValues {
  using Texts = std::vector<std::string>;

  Texts operator()(const bool* flag) const { return Texts(*flag ? 1 : 0); }
  Texts operator()(const Texts* several) const { return *several; }
  Texts operator()(const std::optional<double>* number) const { return *number ? (*this)(&**number) : Texts(); }
  Texts operator()(const std::string* text) const { return {*text}; }
  Texts operator()(const u32* number) const { return {fmt::to_string(*number)}; }
  Texts operator()(const double* number) const { return {fmt::to_string(*number)}; }
};

}  // namespace

std::string commandText(const Command& given, const Command& defaults) {
  std::string text = "driftline " + given.name;
  for (std::size_t i = 0; i < given.options.size(); ++i) {
    const Option& option = given.options[i];
    const std::vector<std::string> values = std::visit(OptionValues{}, option.target);
    if (values == std::visit(OptionValues{}, defaults.options.at(i).target)) continue;
    const bool isPositional = !option.names.starts_with('-');
    for (const std::string& value : values) {
      if (!isPositional) text += " " + option.names.substr(0, option.names.find(','));
      if (std::holds_alternative<bool*>(option.target)) continue;
      text += " " + shellWord(isPositional && value.starts_with('-') ? "./" + value : value);
    }
  }
  return text;
}

}  // namespace driftline
