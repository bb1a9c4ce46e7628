#include "gpu/abi/programs.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "device/sources.h"
#include "gpu/abi/ring_values.h"
#include "gpu/abi/tables.h"

namespace gpuowl::gpu {

namespace {

struct Header {
  std::string text;
  void define(std::string_view name, const auto& value) { text += fmt::format("#define {} {}\n", name, value); }
};

// A byte each, the first lowest.
std::string packed(const std::vector<u32>& values) {
  u32 list = 0;
  for (size_t i = 0; i < values.size(); ++i) { list |= values[i] << 8 * i; }
  return fmt::format("{:#x}u", list);
}

void defineShape(Header& header, const Plan& plan) {
  for (const auto& [name, line] : {std::pair{"COLUMN", &plan.column}, {"ROW", &plan.row}}) {
    header.define(fmt::format("{}_LENGTH", name), line->length());
    header.define(fmt::format("{}_STAGES", name), line->stages());
    header.define(fmt::format("{}_RADICES", name), packed(line->radices));
  }
  header.define("MIDDLE_LENGTH", plan.middle.length());
  header.define("FIRST_WORD_AT", plan.firstWordAt());
  header.define("COLUMNS", plan.columns());
  header.define("RUN", plan.knobs.at(Knob::run));
  header.define("WORD", plan.arithmetic->wordBytes == 4 ? "int" : "long");
  header.define("PTX", plan.knobs.at(Knob::ptx));
}

void defineRadices(Header& header, const std::vector<u32>& radices) {
  u32 factors = 0;  // a bit for each prime power
  for (const u32 radix : radices) {
    const u32 first = radix == 15 ? 3 : 1U << std::countr_zero(radix);
    factors |= 1U << first | 1U << radix / first;
  }
  header.define("RADIX_FACTORS", factors);
  header.define("MAX_RADIX", std::ranges::max(radices));
}

void defineRings(Header& header, const Plan& plan) {
  const auto& rings = plan.arithmetic->rings;
  if (plan.arithmetic->has(Ring::f64)) { header.text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"; }
  const auto offsets = rootOffsets(plan);
  std::string each;
  u64 dataAt = 0;
  for (size_t i = 0; i < rings.size(); ++i) {
    const auto define = [&](std::string_view name, const auto& value) {
      header.define(fmt::format("{}_{}", nameOf(rings[i]), name), value);
    };
    header.define(fmt::format("HAS_{}", nameOf(rings[i])), 1);
    each += fmt::format("X({}) ", nameOf(rings[i]));
    for (const Pass pass : {Pass::columns, Pass::rows}) {
      const Padding padding = bestPadding(plan, pass, rings[i]);
      define(pass == Pass::rows ? "ROW_PADS" : "COLUMN_PADS", packed({padding.inner, padding.outer, padding.lane}));
    }
    define("DATA_AT", dataAt);
    dataAt += plan.storedValues() * elemBytes(rings[i]);
    define("COLUMN_ROOTS_AT", offsets[i].column);
    define("FORWARD_ROOTS_AT", offsets[i].forward);
    define("INVERSE_ROOTS_AT", offsets[i].inverse);
    define("MIDDLE_ROOTS_AT", offsets[i].middle);
    define("ROW_ROOTS_AT", offsets[i].row);
    define("ROW_PARTS_AT", offsets[i].rowParts);
    header.text += ringValues(plan, rings[i])->constants();
  }
  header.define("EACH_RING(X)", each);
}

const char* fileOf(const Plan& plan, Program program) {
  switch (program) {
    case Program::columns:
    case Program::watchedColumns: return "pass/columns.cl";
    case Program::joined:
    case Program::scaledJoined:
    case Program::watchedJoined: return plan.knobs.at(Knob::resident) != 0 ? "pass/resident.cl" : "pass/chained.cl";
    case Program::words: return "pass/words.cl";
    case Program::firstMiddle:
    case Program::secondMiddle: return "pass/middle.cl";
    default: return "pass/rows.cl";
  }
}

}  // namespace

std::vector<Program> programsOf(const Plan& plan, bool squaringsOnly) {
  std::vector<Program> programs{Program::words};
  const bool fused = plan.knobs.at(Knob::fused) != 0, joined = joinsPasses(plan);
  if (fused) { programs.push_back(joined ? Program::joined : Program::columns); }
  if (joined && !squaringsOnly) { programs.insert(programs.end(), {Program::scaledJoined, Program::watchedJoined}); }
  if (fused && !squaringsOnly) { programs.push_back(Program::watchedColumns); }
  if (!joined) { programs.push_back(Program::square); }
  if (plan.middle.stages() > 0) { programs.push_back(Program::firstMiddle); }
  if (plan.middle.stages() > 1) { programs.push_back(Program::secondMiddle); }
  if (!squaringsOnly) { programs.insert(programs.end(), {Program::multiply, Program::prepare}); }
  return programs;
}

// A program's text names only the knobs that it uses, so that tuning one pass does not rebuild the other.
device::ProgramText programText(const Plan& plan, u64 exponent, Program program, const Hardware& hardware) {
  using enum Program;
  constexpr std::array NAMES{"square",        "multiply",       "prepare", "columns", "watched", "joined",
                             "scaled-joined", "watched-joined", "words",   "middle1", "middle2"};
  const auto knob = [&](Knob name) { return plan.knobs.at(name); };
  const bool rows = program <= prepare, middle = program >= firstMiddle, columnPass = !rows && !middle;
  const bool bothPasses = program >= joined && program <= watchedJoined;
  const Pass pass = rows ? Pass::rows : Pass::columns;

  Header header;
  defineShape(header, plan);
  header.define("WORD_BITS", columnPass ? exponent / plan.words() : 0);
  defineRings(header, plan);
  header.define("SPIN_LIMIT", hardware.cpu ? "(1u << 31)" : "(1u << 21)");  // each a second or more
  header.define("THREADS", middle ? std::min(MIDDLE_THREADS, hardware.maxThreads) : knob(threadsKnob(pass)));
  header.define("ROW_AHEAD", rows || bothPasses ? knob(Knob::rowAhead) : 0);
  header.define("COLUMN_AHEAD", columnPass && program != words ? knob(Knob::columnAhead) : 0);
  std::vector<u32> radices = middle ? plan.middle.radices : rows ? plan.row.radices : plan.column.radices;
  if (bothPasses) { radices.insert(radices.end(), plan.row.radices.begin(), plan.row.radices.end()); }
  defineRadices(header, radices);

  if (rows) { header.define("JOB", program == square ? "SQUARE" : program == multiply ? "MULTIPLY" : "PREPARE"); }
  if (columnPass) {
    const bool plain = program == columns || program == joined;
    header.define("SCALED", plain ? 0 : 1);
    header.define("WATCHED", plain || program == scaledJoined ? 0 : 1);
    header.define("CARRY", plain && plan.hasShortCarries(exponent) ? "int" : "long");
    header.define("SQUARINGS_PER_LAUNCH", SQUARINGS_PER_LAUNCH);
    header.define("SPREAD", plan.carrySpread(exponent));
    const u32 atOnce = groupsPerUnit(plan, pass, hardware) * hardware.units;
    header.define("UNITS", hardware.units);
    header.define("GROUPS_AT_ONCE", atOnce);
    header.define("CARRY_RING",
                  program == words ? plan.columnGroups() : std::min(plan.columnGroups(), atOnce * 5 / 4 + 2));
    header.define("STAGGER", program == words ? 0 : knob(Knob::stagger));
    header.define("TICKETS", program == words ? 0 : knob(Knob::tickets));
  }
  if (middle) {
    const u32 stage = program == firstMiddle ? 0 : 1;
    header.define("MIDDLE_RADIX", plan.middle.radices[stage]);
    header.define("MIDDLE_BLOCKS", plan.middle.blocks(stage));
    header.define("MIDDLE_ROOTS_BEFORE", middleRootsBefore(plan, stage));
  }

  std::string options = "-cl-std=CL1.2";
  if (hardware.hasPtx() && !middle) { options += fmt::format(" -cl-nv-maxrregcount={}", knob(registersKnob(pass))); }
  return {NAMES.at(static_cast<size_t>(program)), header.text + device::splicedSource(fileOf(plan, program)), options};
}

}  // namespace gpuowl::gpu
