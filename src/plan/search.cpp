#include "plan/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/errors.h"
#include "base/stop.h"
#include "plan/estimate.h"

namespace gpuowl::plan {

namespace {

constexpr u64 MIN_SIZE = 256;
constexpr u64 MIN_BATCH_SIZE = 64;  // below 2 MIN_SIZE its lines are *tiny*: of 16 values at most, and with radix 2
constexpr u64 MAX_SIZE = u64{1} << 30;
constexpr u32 MAX_LINE = 8192;
constexpr size_t KEPT_PER_SHAPE = 2;  // lists of radices, for each way to cut a size into columns, middle and rows

bool isStandardSize(const Arithmetic& arithmetic, u64 words) {
  const u64 odd = words >> std::countr_zero(words);
  return odd <= 15 && isRadix(arithmetic, static_cast<u32>(odd == 1 ? 2 : odd));
}

// Lists of radices by their product. Four stages are for long lines, and have small radices.
std::map<u32, std::vector<Line>> allLines(const Arithmetic& arithmetic, Pass pass, bool tiny) {
  std::map<u32, std::vector<Line>> lines;
  const bool finite = arithmetic.hasFiniteRing();
  const auto extend = [&](const auto& self, const Line& start) -> void {
    const bool skewed = finite && pass == Pass::columns && start.stages() >= 2;  // 3 then costs little
    const u32 least = tiny ? 2 : skewed ? 3 : 4, longest = tiny ? 16 : MAX_LINE;
    for (u32 radix = least; radix <= (finite ? 18 : 28) && start.length() * radix <= longest; ++radix) {
      if (!isRadix(arithmetic, radix)) { continue; }
      Line line = start;
      line.radices.push_back(radix);
      const bool even = std::has_single_bit(radix);
      // The carry needs registers.
      if (pass == Pass::columns && line.stages() == 1 && radix > (finite ? 8 : 16)) { continue; }
      const bool mayEnd =
          pass == Pass::columns || tiny || radix == 8 || (radix == 4 && (finite || line.length() <= 1024));
      if (line.stages() >= 2 && mayEnd) { lines[line.length()].push_back(line); }
      const bool mayGoOn =
          line.stages() < 3 || (line.stages() == 3 && std::has_single_bit(line.length() / line.radices[0]));
      if (mayGoOn && (even || !finite)) { self(self, line); }
    }
  };
  extend(extend, Line{});
  return lines;
}

// The plans for sizes in [least, most], into `found`. `flaw` is why the last one that is left out was.
class Finder {
 public:
  Finder(const Arithmetic& type, const PlanRequest& request, u64 p, const Hardware& device, bool tiny)
      : arithmetic(type),
        knobs(request.knobs),
        lanes(request.lanes),
        exponent(p),
        hardware(device),
        columnLines(allLines(arithmetic, Pass::columns, tiny)),
        rowLines(allLines(arithmetic, Pass::rows, tiny)) {}

  void find(u64 least, u64 most, std::vector<Candidate>& found) {
    // A middle pass costs two trips through memory, so more of them are tried only when fewer do not serve well.
    const std::vector<std::vector<Line>> middles{
        {{}}, {{{2}}, {{4}}, {{8}}, {{16}}}, {{{8, 4}}, {{8, 8}}, {{16, 8}}, {{16, 16}}}};
    const size_t before = found.size();
    for (const std::vector<Line>& choices : middles) {
      if (found.size() > before + (lanes == 0 ? 20 : 0)) { return; }
      for (const Line& middle : choices) {
        for (const auto& [width, columns] : columnLines) {
          const u64 rowWords = u64{2} * width * middle.length();
          for (auto rows = rowLines.lower_bound(static_cast<u32>(divideUp(least, rowWords)));
               rows != rowLines.end() && rows->first * rowWords <= most; ++rows) {
            if (width <= 8 * rows->first && rows->first <= 8 * width) {
              addShape(columns, middle, rows->second, found);
            }
          }
        }
      }
    }
  }

  std::string flaw;
  bool tooManyWords = false;  // for the exponent, in some plan that is left out

 private:
  // The user's knobs stay, and Intel's compiler spills in rows that take turns.
  [[nodiscard]] bool isRuledOut(Knob saving) const {
    return knobs.contains(saving) || (saving == Knob::rowSplit && hardware.vendor == Vendor::intel);
  }

  // The plan as it is, and its split, bare, and split and bare forms, each only if it lets more groups share a unit.
  // Both savings together may do so where neither does alone.
  [[nodiscard]] std::vector<Fitted> withSavings(const Plan& plan, Pass pass) const {
    std::vector<Fitted> fits{fitted(plan, hardware)};
    const PassFit whole = fits[0].pass(pass);
    const auto tryLeaner = [&](const Knobs& savings, const PassFit& before) {
      if (groupsByLocalMemory(before.localBytes, hardware) >= 3) { return; }
      if (std::ranges::any_of(savings, [&](const auto& saving) { return isRuledOut(saving.first); })) { return; }
      Fitted leaner = fitted(withKnobs(plan, savings), hardware);
      const PassFit after = leaner.pass(pass);
      if (after.localBytes < before.localBytes &&
          (before.groupsPerUnit == 0 || after.groupsPerUnit > before.groupsPerUnit)) {
        fits.push_back(std::move(leaner));
      }
    };
    const Knob split = pass == Pass::rows ? Knob::rowSplit : Knob::columnSplit;
    const Knob bare = pass == Pass::rows ? Knob::rowBare : Knob::columnBare;
    tryLeaner({{split, 1}}, whole);
    const PassFit perhapsSplit = fits.back().pass(pass);
    tryLeaner({{bare, 1}}, whole);
    const PassFit last = fits.back().pass(pass);
    tryLeaner({{split, 1}, {bare, 1}}, last.groupsPerUnit > perhapsSplit.groupsPerUnit ? last : perhapsSplit);
    return fits;
  }

  // The best few choices of one line, with the other held as in `plan`.
  [[nodiscard]] std::vector<Plan> best(Plan plan, Pass pass, const std::vector<Line>& lines) const {
    std::vector<Candidate> all;
    for (const Line& line : lines) {
      (pass == Pass::rows ? plan.row : plan.column) = line;
      if (!plan.flaw().empty()) { continue; }
      for (const Fitted& fit : withSavings(withBatch(plan, lanes, hardware), pass)) {
        if (passObstacle(fit, pass).empty()) { all.push_back({fit.shape, estimatePassMicros(fit, pass)}); }
      }
    }
    std::ranges::stable_sort(all, {}, &Candidate::micros);
    std::vector<Plan> kept;
    for (size_t i = 0; i < std::min(all.size(), KEPT_PER_SHAPE); ++i) { kept.push_back(all[i].plan); }
    return kept;
  }

  void addShape(const std::vector<Line>& columns, const Line& middle, const std::vector<Line>& rows,
                std::vector<Candidate>& found) {
    throwIfStopped();
    // The last column radix sets the number of rows, by which a small batch's fill the device or not.
    const auto byLastRadix = [](const Line& line) { return line.radices.back(); };
    const Line& column = lanes == 0 ? columns.front() : *std::ranges::min_element(columns, {}, byLastRadix);
    for (const Plan& withRows : best({&arithmetic, column, middle, {}, knobs}, Pass::rows, rows)) {
      // One column makes narrow accesses. Integer rings have the time for those, and it may spare them a middle pass.
      const bool narrow =
          arithmetic.hasFiniteRing() && localBytes(withRows, Pass::columns, hardware) > hardware.localBytes;
      for (const u32 count : {2U, narrow ? 1U : 4U}) {
        Plan plan = withRows;
        if (count != 2 && !plan.knobs.try_emplace(Knob::columns, count).second) { continue; }
        if (exponent < plan.minExponent()) {
          tooManyWords = true;
          continue;
        }
        for (const Plan& whole : best(plan, Pass::columns, columns)) {
          if (const std::string why = obstacle(whole, exponent, hardware); why.empty()) {
            found.push_back({whole, estimateMicros(fitted(whole, hardware))});
          } else {
            flaw = why;
          }
        }
      }
    }
  }

  const Arithmetic& arithmetic;
  const Knobs& knobs;
  u32 lanes;
  u64 exponent;
  const Hardware& hardware;
  std::map<u32, std::vector<Line>> columnLines, rowLines;
};

bool holds(const Arithmetic& arithmetic, u64 words, u64 exponent, double overdrive = 0) {
  return exponent <= arithmetic.maxExponent(words) + static_cast<u64>(overdrive * static_cast<double>(words));
}

// The fewest words, of any number, that hold the exponent. `size` does so without the sums of a batch.
u64 leastWords(const Arithmetic& arithmetic, u64 size, u64 exponent, bool batch) {
  const auto suffice = [&](u64 words) {
    return batch ? words >= MIN_BATCH_SIZE && arithmetic.spareBits(words, exponent) >= SUM_BITS
                 : holds(arithmetic, words, exponent);
  };
  while (!suffice(size) && size < MAX_SIZE) { size = sizeAbove(arithmetic, size); }
  while (suffice(size - 1 - size / 1024)) { size -= 1 + size / 1024; }
  return size;
}

// `how` is "small" or "large".
std::string wrongSize(const Arithmetic& arithmetic, u64 words, u64 exponent, std::string_view how) {
  const u64 smallest = sizeFor(arithmetic, exponent);
  return fmt::format("{} of size {} is too {} for exponent {}; {}", arithmetic.name, lengthText(words), how, exponent,
                     smallest == 0 ? "no size of that type fits" : "the smallest that fits is " + lengthText(smallest));
}

Plan namedPlan(const PlanRequest& request, u64 exponent, const Hardware& hardware) {
  Plan plan = withBatch(withKnobs(*request.plan, request.knobs), request.lanes, hardware);
  if (!holds(*plan.arithmetic, plan.words(), exponent, OVERDRIVE_BITS)) {
    throw TooLarge(wrongSize(*plan.arithmetic, plan.words(), exponent, "small"));
  }
  if (exponent < plan.minExponent()) { throw InputError(wrongSize(*plan.arithmetic, plan.words(), exponent, "large")); }
  checkRunnable(plan, exponent, hardware);
  return plan;
}

struct Refusal {
  std::string why;
  bool ofLargerExponents = false;  // they would be refused too
};

// Returns why there are none, if so.
Refusal addPlans(const Arithmetic& arithmetic, const PlanRequest& request, u64 exponent, const Hardware& hardware,
                 std::vector<Candidate>& found) {
  if (arithmetic.has(Ring::f64) && !hardware.fp64) { return {"the device has no FP64"}; }
  u64 size = request.words != 0 ? request.words : sizeFor(arithmetic, exponent);
  if (size == 0 && request.lanes > 0 && holds(arithmetic, 2 * MIN_SIZE, exponent)) { size = 2 * MIN_SIZE; }
  if (size == 0) { return {fmt::format("no size of {} holds it", arithmetic.name), true}; }
  for (int step = 0; step < std::abs(request.sizeStep); ++step) {
    size = (request.sizeStep > 0 ? sizeAbove : sizeBelow)(arithmetic, size);
  }
  if (!holds(arithmetic, size, exponent, OVERDRIVE_BITS)) {
    return {wrongSize(arithmetic, size, exponent, "small"), request.sizeStep == 0};
  }

  if (const u64 bytes = size / 2 * arithmetic.bytesPerValue() * (TEST_REGISTERS + 1); bytes > hardware.memoryBytes) {
    return {fmt::format("with {} it needs over {} MB of device memory, and may use {} MB", arithmetic.name, bytes >> 20,
                        hardware.memoryBytes >> 20),
            true};
  }

  const u64 least = request.leavesSizeOpen() ? leastWords(arithmetic, size, exponent, request.lanes > 0) : size;
  Finder finder(arithmetic, request, exponent, hardware, request.lanes > 0 && least < 2 * MIN_SIZE);
  const size_t before = found.size();
  if (request.leavesSizeOpen()) {
    while (size < least) { size = sizeAbove(arithmetic, size); }
    finder.find(least, std::min(sizeAbove(arithmetic, size), std::max(size, least + least / 7)), found);
    for (int step = 0; step < 8 && found.size() == before; ++step) {  // very small sizes lack some shapes
      size = sizeAbove(arithmetic, size);
      finder.find(size, size, found);
    }
  } else {
    finder.find(size, size, found);
  }
  if (!finder.flaw.empty()) { return {fmt::format("with {} {}", arithmetic.name, finder.flaw)}; }
  if (finder.tooManyWords && !request.leavesSizeOpen()) { return {wrongSize(arithmetic, size, exponent, "large")}; }
  return {fmt::format("{} has no plan of size {} for it", arithmetic.name, lengthText(size))};
}

}  // namespace

u64 sizeAbove(const Arithmetic& arithmetic, u64 words) {
  const u64 step = std::max(std::bit_floor(words), MIN_SIZE) / 8;
  for (words = words / step * step + step; !isStandardSize(arithmetic, words);) { words += step; }
  return words;
}

u64 sizeBelow(const Arithmetic& arithmetic, u64 words) {
  u64 size = MIN_SIZE;
  while (sizeAbove(arithmetic, size) < words) { size = sizeAbove(arithmetic, size); }
  return size;
}

u64 sizeFor(const Arithmetic& arithmetic, u64 exponent) {
  for (u64 size = 2 * MIN_SIZE; size <= MAX_SIZE && 2 * size < exponent; size = sizeAbove(arithmetic, size)) {
    if (holds(arithmetic, size, exponent)) { return size; }
  }
  return 0;
}

Plan withKnobs(Plan plan, const Knobs& knobs) {
  for (const auto& [knob, value] : knobs) { plan.knobs[knob] = value; }
  return plan;
}

std::vector<Candidate> findPlans(const PlanRequest& request, u64 exponent, const Hardware& hardware) {
  if (request.plan) { return {{namedPlan(request, exponent, hardware), 0}}; }
  std::vector<Candidate> found;
  Refusal refusal;
  for (const Arithmetic& arithmetic : arithmetics()) {
    // An imitation of a home card cannot slow FP64 down, so timing that would mislead.
    const bool misleads = arithmetic.has(Ring::f64) && hardware.imitated && hardware.isHomeCard();
    if (request.arithmetic == nullptr ? !arithmetic.mayBeFastest() || misleads : request.arithmetic != &arithmetic) {
      continue;
    }
    const Refusal ours = addPlans(arithmetic, request, exponent, hardware, found);
    if (refusal.why.empty() || arithmetic.name == "M31+M61") { refusal = ours; }  // which needs the least memory
  }
  if (found.empty()) {
    const std::string message = fmt::format("exponent {} cannot run: {}", exponent, refusal.why);
    if (refusal.ofLargerExponents) { throw TooLarge(message); }
    throw InputError(message);
  }
  std::ranges::stable_sort(found, {}, &Candidate::micros);
  return found;
}

}  // namespace gpuowl::plan
