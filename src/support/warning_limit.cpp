#include "support/warning_limit.hpp"

#include <fmt/core.h>

#include <utility>

#include "support/text.hpp"

namespace driftline {
namespace {

constexpr u64 shownAtFirst = 3;
constexpr double secondsBetweenWarnings = 60;
constexpr std::size_t mostKinds = 100;  ///< any further ones count as one

std::string kindOfWarning(std::string_view message) {
  if (const std::size_t place = message.find(": "); place != std::string_view::npos) message.remove_prefix(place);
  std::string kind(message);
  // Without "s", a plural is like its singular.
  std::erase_if(kind, [](char letter) { return std::string_view("0123456789,.s ").find(letter) != std::string::npos; });
  return kind;
}

std::string withSuppressed(std::string_view message, u64 suppressed) {
  if (suppressed == 0) return std::string(message);
  return fmt::format("{} ({} like this suppressed)", message, counted(suppressed, "warning"));
}

}  // namespace

std::optional<std::string> WarningLimit::pass(std::string_view message, double seconds) {
  const std::string name = kindOfWarning(message);
  Kind& kind = kinds_[kinds_.size() < mostKinds || kinds_.contains(name) ? name : ""];
  if (kind.shown >= shownAtFirst && seconds - kind.lastShown < secondsBetweenWarnings) {
    ++kind.suppressed;
    kind.lastSuppressed = message;
    return std::nullopt;
  }
  ++kind.shown;
  kind.lastShown = seconds;
  return withSuppressed(message, std::exchange(kind.suppressed, 0));
}

std::vector<std::string> WarningLimit::remainder() const {
  std::vector<std::string> lines;
  for (const auto& [name, kind] : kinds_) {
    if (kind.suppressed > 0) lines.push_back(withSuppressed(kind.lastSuppressed, kind.suppressed - 1));
  }
  return lines;
}

}  // namespace driftline
