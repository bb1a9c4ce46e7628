#include "base/log.h"

#include <cstdio>

void logLine(std::string_view line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void showBar(double /*fraction*/, std::string_view /*text*/) {}
