#include "formats/progress_line.h"

#include <algorithm>

#include "base/text.h"

namespace gpuowl::inline formats {

namespace {

// "20260105" and "10:03:00", in local time.
std::optional<std::time_t> toTime(std::string_view date, std::string_view clock) {
  const auto day = toWhole(date);
  const auto parts = split(clock, ':');
  if (!day || date.size() != 8 || clock.size() != 8 || parts.size() != 3 || !std::ranges::all_of(parts, isDigits)) {
    return {};
  }
  std::tm time{};
  time.tm_year = static_cast<int>(*day / 10'000) - 1900;
  time.tm_mon = static_cast<int>(*day / 100 % 100) - 1;
  time.tm_mday = static_cast<int>(*day % 100);
  time.tm_hour = static_cast<int>(*toWhole(parts[0]));
  time.tm_min = static_cast<int>(*toWhole(parts[1]));
  time.tm_sec = static_cast<int>(*toWhole(parts[2]));
  time.tm_isdst = -1;
  return std::mktime(&time);
}

// Figures in a damaged log must not overflow a clock or a chart.
std::optional<double> toFigure(std::string_view text) {
  const auto value = toReal(text);
  return value < 1e9 ? value : std::nullopt;
}

// "04:19", or "1d" and "04:19".
std::optional<double> toSeconds(std::string_view first, std::string_view second) {
  const bool hasDays = first.ends_with('d');
  const auto days = hasDays ? toFigure(first.substr(0, first.size() - 1)) : 0;
  const auto parts = split(hasDays ? second : first, ':');
  if (!days || parts.size() != 2 || !toFigure(parts[0]) || !toFigure(parts[1])) { return {}; }
  return ((*days * 24 + *toFigure(parts[0])) * 60 + *toFigure(parts[1])) * 60;
}

}  // namespace

std::optional<ProgressLine> parseProgressLine(std::string_view line) {
  if (line.size() > 1000 || line.find('%') == std::string_view::npos) { return {}; }
  std::vector<std::string_view> words;
  for (const std::string_view word : split(line, ' ')) {
    if (!word.empty()) { words.push_back(word.substr(0, word.find(';'))); }
  }
  const auto word = [&](std::size_t i) { return i < words.size() ? words[i] : ""; };

  const bool tagged = word(3).size() == 2 && !isDigits(word(3));
  const std::string_view share = word(tagged ? 5 : 4);
  const auto time = toTime(word(0), word(1));
  const auto exponent = toWhole(word(2));
  const auto percent = share.ends_with('%') ? toFigure(share.substr(0, share.size() - 1)) : std::nullopt;
  if (!time || exponent.value_or(0) < 3 || !percent) { return {}; }

  ProgressLine progress{
      *time, *exponent, std::string(tagged ? word(3) : ""), toWhole(word(tagged ? 4 : 3)).value_or(0), *percent, {},
      {},    {}};
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (word(i) == "us/it") { progress.microsPerIteration = toFigure(word(i - 1)); }
    if (word(i) == "ETA") { progress.secondsLeft = toSeconds(word(i + 1), word(i + 2)); }
    if (word(i) == "round-off") { progress.roundOff = toFigure(word(i + 1)); }
  }
  return progress;
}

}  // namespace gpuowl::inline formats
