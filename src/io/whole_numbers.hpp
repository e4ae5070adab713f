// Event numbers and timestamps, which have more digits than a double holds.
#pragma once

#include <optional>
#include <string_view>

#include "portable/types.hpp"

namespace driftline {

/// Exactly, from "12", "12.0" or "1.2e1". Nothing if the number is not whole or does not fit, or if it has 12 digits or
/// more and only its exponent supplies the last of them: that is how spreadsheets cut long numbers short.
std::optional<u64> parseUnsigned(std::string_view text);
std::optional<i64> parseSigned(std::string_view text);

}  // namespace driftline
