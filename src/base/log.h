// Lines for the user.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

// Prints one line after the time of day. Any thread may call it.
void logLine(std::string_view line);

template <typename... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  logLine(fmt::format(format, std::forward<Args>(args)...));
}

// On a terminal, draws a live bar below the lines until the next call; an empty `text` removes it.
void showBar(double fraction, std::string_view text);
