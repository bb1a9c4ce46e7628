#include "plan/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"

namespace gpuowl::plan {

namespace {

constexpr u64 FIRST_SIZE = 60;  // a smaller number is a type
constexpr u64 MAX_SIZE_STEP = 16;

// As in 512, 1K or 7.5M.
u64 parseSize(std::string_view text) {
  const double unit = text.ends_with('k') ? 1 << 10 : text.ends_with('m') ? 1 << 20 : 1;
  const auto number = toReal(text.substr(0, text.size() - (unit == 1 ? 0 : 1)));
  if (!number || !(*number * unit >= 1 && *number * unit < 0x1p32)) {
    throw InputError(fmt::format("{} is no size, type or plan; see docs/tuning.md", excerpt(text)));
  }
  return static_cast<u64>(std::llround(*number * unit));
}

}  // namespace

PlanRequest parseRequest(std::string_view fft) {
  PlanRequest request;
  const std::string text = lowerCase(fft);
  if (text.empty()) { return request; }
  std::vector<std::string_view> fields = split(text, ':');
  if (fields.size() > 1 && fields[1].find('x') != std::string_view::npos) {
    request.plan = parsePlan(text);
    request.arithmetic = request.plan->arithmetic;
    return request;
  }
  request.arithmetic = findArithmetic(fields[0]);
  if (request.arithmetic != nullptr) {
    fields.erase(fields.begin());
  } else if (toWhole(fields[0]).value_or(FIRST_SIZE) < FIRST_SIZE) {
    throw InputError(fmt::format("there is no transform type {}", fields[0]));
  }
  if (fields.empty() || (fields.size() == 1 && fields[0] == "auto")) { return request; }
  if (fields.size() == 1 && (fields[0].starts_with('+') || fields[0].starts_with('-'))) {
    const auto steps = toWhole(fields[0].substr(1));
    if (!steps || *steps > MAX_SIZE_STEP) {
      throw InputError(fmt::format("{} is no step of up to {} sizes, such as +1", excerpt(fields[0]), MAX_SIZE_STEP));
    }
    request.sizeStep = static_cast<int>(*steps) * (fields[0][0] == '+' ? 1 : -1);
    return request;
  }
  if (fields.size() == 2 || fields.size() > 5) {
    throw InputError(fmt::format("{} is no size, type or plan; see docs/tuning.md", excerpt(fft)));
  }
  request.words = parseSize(fields[0]);
  if (fields.size() > 1) {
    request.words = std::min(request.words * parseSize(fields[1]), u64{1} << 30) * parseSize(fields[2]) * 2;
  }
  if (request.arithmetic == nullptr) { request.arithmetic = findArithmetic("fp64"); }
  return request;
}

}  // namespace gpuowl::plan
