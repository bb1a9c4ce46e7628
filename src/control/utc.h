// Times for programs, as "2026-01-05T10:03:00Z".
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace gpuowl::control {

std::string utcText(std::time_t time);
std::optional<std::time_t> toUtc(std::string_view text);

}  // namespace gpuowl::control
