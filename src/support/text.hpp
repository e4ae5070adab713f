// Small helpers for reading what users type and for writing messages to them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "portable/types.hpp"

namespace driftline {

std::string_view trimmed(std::string_view text);
std::string lowerCase(std::string_view text);

/// Removes the first line from `text`, and returns it without its "\n".
std::string_view takeLine(std::string_view& text);

/// The whole text as a finite decimal number, whatever the locale.
std::optional<double> parseNumber(std::string_view text);

/// The same for numbers with commas between. Nothing unless every part is one.
std::optional<std::vector<double>> parseNumbers(std::string_view text);

/// 1234567 as "1,234,567".
std::string withThousands(u64 number);

/// "1 track", "2,000 tracks".
std::string counted(u64 number, std::string_view noun);

/// Text from a file with its control characters replaced, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// Text from a file for use in a message: printable, shortened and in quotes.
std::string excerpt(std::string_view text);

/// The candidate that takes the fewest edits to reach from `name`; empty if there are no candidates.
std::string_view nearestName(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace driftline
