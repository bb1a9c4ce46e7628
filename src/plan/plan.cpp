#include "plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/errors.h"
#include "base/text.h"

namespace gpuowl::plan {

namespace {

constexpr u32 MAX_LINE_LENGTH = 16384;
constexpr u64 MAX_WORDS = u64{1} << 30;  // phases have 32 bits, two of them for rounding

// Coefficients grow as the root of the length. The rest allows for a factor of 3 and for weights.
double carryGrowthBits(u64 words) { return std::log2(static_cast<double>(words)) / 2 + 3; }

// Of a number that shares no factor with the small modulus.
u32 inverseModulo(u64 number, u32 modulus) {
  u32 inverse = 1;
  while (number * inverse % modulus != 1) { ++inverse; }
  return inverse;
}

Line parseLine(std::string_view text) {
  Line line;
  for (std::string_view radix : split(text, 'x')) {
    const auto value = toWhole(radix);
    if (!value || *value > 64) {
      throw InputError(fmt::format("{} is not a list of radices such as 8x15x16", excerpt(text)));
    }
    line.radices.push_back(static_cast<u32>(*value));
  }
  return line;
}

}  // namespace

u32 Line::blocks(u32 stage) const {
  u32 count = 1;
  for (u32 s = 0; s < stage; ++s) { count *= radices[s]; }
  return count;
}

u32 Line::innerRoots() const {
  u32 count = 0;
  for (u32 s = 1; s + 1 < stages(); ++s) { count += blocks(s) * powers(s); }
  return count;
}

u32 Line::frequency(u32 stage, u32 block) const {
  u32 reversed = 0;
  for (u32 s = stage; s-- > 0; block /= radices[s]) { reversed = reversed * radices[s] + block % radices[s]; }
  return reversed;
}

u32 Plan::columns() const { return valueOf(knobs, Knob::columns).value_or(2); }

bool Plan::splits(Pass pass) const {
  return pass == Pass::rows ? valueOf(knobs, Knob::rowSplit) == 1U
                            : valueOf(knobs, Knob::columnSplit) == 1U && arithmetic->rings.size() > 1;
}

bool Plan::isBare(Pass pass) const {
  constexpr u32 MOST_BANKS = 16;  // a shorter plane would flip values past the last one's end
  const bool longPlanes = planes(pass) > 1 && column.lastBlocks() >= MOST_BANKS;
  return valueOf(knobs, pass == Pass::rows ? Knob::rowBare : Knob::columnBare) == 1U &&
         (std::has_single_bit(line(pass).length()) || longPlanes);
}

u32 Plan::localLines(Pass pass, Ring ring) const {
  if (pass == Pass::columns) { return columns(); }
  return splits(pass) && elemBytes(ring) == elemBytes(arithmetic->largestRing()) ? 1 : 2;
}

// A twist needs them. Otherwise they pay in long columns, with M61 or with a skew in FP64.
u32 Plan::planes(Pass pass) const {
  const bool isLong = column.lastBlocks() >= 128 && std::has_single_bit(column.lastBlocks());
  const bool pay = isLong && (arithmetic->has(Ring::m61) || (arithmetic->has(Ring::f64) && odd() > 1));
  return pass == Pass::columns && (twist() != 0 || pay) ? column.radices.back() : 1;
}

u32 Plan::stack() const { return columns() <= 2 && elemBytes(arithmetic->largestRing()) == 8 ? 2 : 1; }

u32 Plan::odd() const {
  const u32 part = column.radices.back() >> std::countr_zero(column.radices.back());
  return std::gcd(part, column.lastBlocks()) == 1 ? part : 1;
}

u32 Plan::skew() const {
  const u32 rest = tours() * column.length() / odd();
  return odd() == 1 ? 0 : rest * inverseModulo(rest, odd()) - 1;
}

u32 Plan::twist() const {
  return odd() > 1 && arithmetic->hasFiniteRing() ? inverseModulo(middle.length() * row.length(), odd()) : 0;
}

u32 Plan::rowFactors() const {
  u32 count = twist() == 0 ? 3 : 4;
  for (u32 s = 0; s + 1 < row.stages(); ++s) { count += row.powers(s); }
  return count;
}

u64 Plan::firstWordAt() const {
  u64 value = 0;
  for (const Line* line : {&column, &middle, &row}) {
    for (u32 s = line == &column ? 1 : 0; s < line->stages(); ++s) {  // the first stage has no twiddles
      const u32 skewed = line == &column && s + 1 == line->stages() ? odd() : 1;
      value = value * line->radices[s] + (line->radices[s] / skewed - 1) / 2 * skewed;
    }
  }
  // Twisted rows rotate by a power of y, which is that of x without its odd part.
  const u64 period = tours() * words() / 2;
  while (twist() != 0 && value % odd() != 0) { value = (value + period / odd()) % period; }
  return 2 * value;
}

u64 Plan::minExponent() const {
  const double bits = std::max(2.0, carryGrowthBits(words()) / (2 * columns() - 1));
  return static_cast<u64>(bits * static_cast<double>(words())) + 1;
}

u32 Plan::carrySpread(u64 exponent) const {
  return static_cast<u32>(std::ceil(carryGrowthBits(words()) / bitsPerWord(exponent)));
}

// A carry's standard deviation is s = 0.18 sqrt(2N) 2^b at the worst weight. One carry in 10^19 exceeds 9 s, and one in
// 10^27 exceeds 11 s.
bool Plan::hasShortCarries(u64 exponent, bool checked) const {
  const double deviation = 0.18 * std::sqrt(2 * static_cast<double>(words())) * std::exp2(bitsPerWord(exponent));
  return (checked ? 9 : 11) * deviation < 0x1p31;
}

Plan withSignOf(Modulus modulus, Plan plan) {
  plan.negacyclic = !modulus.isMersenne();
  return plan;
}

bool isRadix(const Arithmetic& arithmetic, u32 radix) {
  if (radix < 2 || radix > 28) { return false; }
  const u32 odd = radix >> std::countr_zero(radix);
  if (!arithmetic.hasFiniteRing()) { return odd <= 15; }
  return odd == 1 || odd == 3 || odd == 7 || odd == 9 || (!arithmetic.has(Ring::m31) && odd == 5);
}

std::string Plan::flaw() const {
  if (std::min(column.stages(), row.stages()) < 2 || std::max(column.stages(), row.stages()) > 4 ||
      middle.stages() > 2) {
    return "columns and rows have 2 to 4 stages, and the middle at most 2";
  }
  for (const Line* line : {&column, &middle, &row}) {
    for (const u32& radix : line->radices) {
      if (!isRadix(*arithmetic, radix)) { return fmt::format("{} has no radix {}", arithmetic->name, radix); }
      if (arithmetic->hasFiniteRing() && !std::has_single_bit(radix) && &radix != &column.radices.back()) {
        return "in an integer transform only the last column radix may have an odd factor";
      }
    }
  }
  if (std::max(column.length(), row.length()) > MAX_LINE_LENGTH || words() > MAX_WORDS) { return "it is too long"; }
  if (column.lastBlocks() % 2 != 0) { return "the column radices before the last must include an even one"; }
  // Its weights are a kernel argument, and those are limited to 1 KB.
  if (column.radices[0] > 24) { return "the first column radix is at most 24"; }
  if (8 % row.radices.back() != 0) { return "the last row radix is 2, 4 or 8"; }
  if (columns() == 3 || row.stride(0) % columns() != 0) { return "COLUMNS does not divide the rows' first stride"; }
  if (const auto run = knobs.find(Knob::run); run != knobs.end()) {
    if (run->second != columnGroups() &&
        (!std::has_single_bit(run->second) || row.stride(0) / columns() % run->second != 0)) {
      return "RUN is a whole row of tiles, or a power of 2 that divides the rows' first stride in tiles";
    }
  }
  return {};
}

std::string Plan::spec() const {
  std::string text = lowerCase(arithmetic->name);
  for (const Line* line : {&column, &middle, &row}) {
    if (line->stages() != 0) { text += fmt::format(":{}", fmt::join(line->radices, "x")); }
  }
  for (const KnobRule& rule : knobRules()) {
    if (knobs.contains(rule.knob)) { text += fmt::format(":{}={}", rule.name, knobs.at(rule.knob)); }
  }
  return text;
}

Plan parsePlan(std::string_view spec) {
  const auto fields = split(spec, ':');
  Plan plan;
  plan.arithmetic = findArithmetic(fields[0]);
  if (plan.arithmetic == nullptr) {
    throw InputError(fmt::format("there is no transform type {}", excerpt(fields[0])));
  }
  std::vector<Line> lines;
  for (std::string_view field : std::span(fields).subspan(1)) {
    if (const size_t equals = field.find('='); equals != std::string_view::npos) {
      setKnob(plan.knobs, upperCase(field.substr(0, equals)), field.substr(equals + 1));
    } else {
      lines.push_back(parseLine(field));
    }
  }
  if (lines.size() != 2 && lines.size() != 3) { throw InputError("a plan is type:columns[:middle]:rows"); }
  plan.column = lines.front();
  plan.row = lines.back();
  if (lines.size() == 3) { plan.middle = lines[1]; }
  if (const std::string flaw = plan.flaw(); !flaw.empty()) { throw InputError(flaw); }
  return plan;
}

std::string lengthText(u64 words) {
  const auto count = static_cast<double>(words);
  return words >= 1 << 20 ? fmt::format("{}M", count / (1 << 20)) : fmt::format("{}K", count / 1024);
}

}  // namespace gpuowl::plan
