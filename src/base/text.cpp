#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace gpuowl::inline base {

namespace {

template <typename Number>
std::optional<Number> toNumber(std::string_view text) {
  if (text.find_first_of("0123456789.") != 0) { return {}; }  // no sign, "inf" or "nan"
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string mapped(std::string_view text, int (*change)(int)) {
  std::string result(text);
  for (char& c : result) { c = static_cast<char>(change(static_cast<unsigned char>(c))); }
  return result;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto isBlank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && isBlank(text.front())) { text.remove_prefix(1); }
  while (!text.empty() && isBlank(text.back())) { text.remove_suffix(1); }
  return text;
}

std::string lowerCase(std::string_view text) {
  return mapped(text, [](int c) { return std::tolower(c); });
}

std::string upperCase(std::string_view text) {
  return mapped(text, [](int c) { return std::toupper(c); });
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return parts;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  std::size_t at = text.find(from);
  if (at == std::string::npos) { return text; }
  std::string result;
  std::size_t passed = 0;
  for (; at != std::string::npos; at = text.find(from, passed)) {
    result.append(text, passed, at - passed).append(to);
    passed = at + from.size();
  }
  return result.append(text, passed);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t LONGEST = 80;
  const std::string start = mapped(text.substr(0, LONGEST), [](int c) { return std::isprint(c) != 0 ? c : int{'?'}; });
  return "'" + start + (text.size() > LONGEST ? "...'" : "'");
}

bool isDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<u64> toWhole(std::string_view text) { return toNumber<u64>(text); }
std::optional<double> toReal(std::string_view text) { return toNumber<double>(text); }

std::optional<u64> toScaledWhole(std::string_view text) {
  if (isDigits(text) || text.empty()) { return toWhole(text); }
  const std::size_t scale = std::string_view("kmg").find(text.back());
  const auto value =
      toReal(scale == std::string_view::npos ? std::string(text)
                                             : fmt::format("{}e{}", text.substr(0, text.size() - 1), 3 * (scale + 1)));
  // "100.000" is a hundred to some people and a hundred thousand to others.
  const bool isScaled = scale != std::string_view::npos || text.find('e') != std::string_view::npos;
  if (!isScaled || !value || *value != std::floor(*value) || *value > 0x1p53) { return {}; }
  return static_cast<u64>(*value);
}

std::string bytesText(u64 bytes) {
  const auto size = static_cast<double>(bytes);
  return size >= 1e9 ? fmt::format("{:.1f} GB", size / 1e9) : fmt::format("{:.1f} MB", size / 1e6);
}

}  // namespace gpuowl::inline base
