// Small tools for text that people type.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace gpuowl::inline base {

std::string_view trimmed(std::string_view text);
// ASCII letters only.
std::string lowerCase(std::string_view text);
std::string upperCase(std::string_view text);
// The trimmed parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
// With `to` in place of each `from`.
std::string replaced(std::string text, std::string_view from, std::string_view to);
// In quotes, cut short and without control characters: fit for a message whatever it held.
std::string excerpt(std::string_view text);

bool isDigits(std::string_view text);
// The whole text as a number that is not negative, or nothing.
std::optional<u64> toWhole(std::string_view text);
std::optional<double> toReal(std::string_view text);
// Likewise "100000", "1e5" or "100k"; m and g too, in lower case.
std::optional<u64> toScaledWhole(std::string_view text);

// "17.6 GB" or "4.6 MB".
std::string bytesText(u64 bytes);

}  // namespace gpuowl::inline base
