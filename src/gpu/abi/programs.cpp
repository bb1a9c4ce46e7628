#include "gpu/abi/programs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "device/sources.h"
#include "gpu/abi/ring_values.h"
#include "gpu/abi/tables.h"
#include "plan/padding.h"

namespace gpuowl::gpu {

namespace {

constexpr u32 MIDDLE_THREADS = 64;

// What a program runs. `words` is the column pass in two halves.
enum class Runs { rows, columns, words, bothPasses, middle };

struct ProgramRule {
  Program program;
  std::string_view name;
  Runs runs;
  std::string_view job = "SQUARE";  // of its rows
  bool scaled = false;
  bool watched = false;
  bool checked = false;
  u32 middleStage = 0;
  bool batch = false;
};

constexpr std::string_view ANY_JOB = "(SQUARE | MULTIPLY | PREPARE)";

constexpr std::array RULES{
    ProgramRule{Program::square, "square", Runs::rows},
    ProgramRule{Program::multiply, "multiply", Runs::rows, "MULTIPLY"},
    ProgramRule{Program::prepare, "prepare", Runs::rows, "PREPARE"},
    ProgramRule{Program::invert, "invert", Runs::rows, "INVERT"},
    ProgramRule{Program::columns, "columns", Runs::columns},
    ProgramRule{Program::scaledColumns, "scaled", Runs::columns, "", true},
    ProgramRule{Program::watchedColumns, "watched", Runs::columns, "", false, true},
    ProgramRule{Program::generalColumns, "general", Runs::columns, "", true, true},
    ProgramRule{Program::joined, "joined", Runs::bothPasses},
    ProgramRule{Program::scaledJoined, "scaled-joined", Runs::bothPasses, "SQUARE", true},
    ProgramRule{Program::watchedJoined, "watched-joined", Runs::bothPasses, "SQUARE", false, true},
    ProgramRule{Program::listed, "listed", Runs::bothPasses, ANY_JOB, true, true},
    ProgramRule{Program::words, "words", Runs::words, "", true, true},
    ProgramRule{Program::checkedColumns, "checked", Runs::columns, "", false, false, true},
    ProgramRule{Program::checkedGeneral, "checked-general", Runs::columns, "", true, true, true},
    ProgramRule{Program::checkedJoined, "checked-joined", Runs::bothPasses, "SQUARE", false, false, true},
    ProgramRule{Program::checkedListed, "checked-listed", Runs::bothPasses, ANY_JOB, true, true, true},
    ProgramRule{Program::checkedWords, "checked-words", Runs::words, "", true, true, true},
    ProgramRule{Program::firstMiddle, "middle1", Runs::middle},
    ProgramRule{Program::secondMiddle, "middle2", Runs::middle, "", false, false, false, 1},
    ProgramRule{.program = Program::batchRows, .name = "batch-rows", .runs = Runs::rows, .job = ANY_JOB, .batch = true},
    ProgramRule{.program = Program::batchColumns,
                .name = "batch-columns",
                .runs = Runs::columns,
                .watched = true,
                .batch = true},
};

const ProgramRule& ruleOf(Program program) { return *std::ranges::find(RULES, program, &ProgramRule::program); }

std::string_view fileOf(const ProgramRule& rule, Launch launch) {
  switch (rule.runs) {
    case Runs::rows: return rule.batch ? "pass/batch_rows.cl" : "pass/rows.cl";
    case Runs::columns: return rule.batch ? "pass/batch_columns.cl" : "pass/columns.cl";
    case Runs::words: return "pass/words.cl";
    case Runs::bothPasses: return launch == Launch::resident ? "pass/resident.cl" : "pass/chained.cl";
    case Runs::middle: break;
  }
  return "pass/middle.cl";
}

// No more than it needs, since NVIDIA's cards use the rest as cache, in which loads wait for their data.
u32 localBytesOf(const Plan& plan, Runs runs) {
  return std::max(runs == Runs::rows ? 0 : exactLocalBytes(plan, Pass::columns),
                  runs == Runs::rows || runs == Runs::bothPasses ? exactLocalBytes(plan, Pass::rows) : 0);
}

struct Header {
  std::string text;
  void define(std::string_view name, const auto& value) { text += fmt::format("#define {} {}\n", name, value); }
  void define(std::string_view name, bool value) { define(name, value ? 1 : 0); }
};

// A byte each, the first lowest.
std::string packed(const std::vector<u32>& values) {
  u32 list = 0;
  for (size_t i = 0; i < values.size(); ++i) { list |= values[i] << 8 * i; }
  return fmt::format("{:#x}u", list);
}

void defineShape(Header& header, const Fitted& plan) {
  const Plan& shape = plan.shape;
  for (const auto& [name, line] : {std::pair{"COLUMN", &shape.column}, {"ROW", &shape.row}}) {
    header.define(fmt::format("{}_LENGTH", name), line->length());
    header.define(fmt::format("{}_STAGES", name), line->stages());
    header.define(fmt::format("{}_RADICES", name), packed(line->radices));
  }
  header.define("MIDDLE_LENGTH", shape.middle.length());
  header.define("COLUMNS", shape.columns());
  header.define("COLUMN_PLANES", shape.planes(Pass::columns));
  header.define("NEGACYCLIC", shape.negacyclic);
  header.define("ODD", shape.odd());
  header.define("SKEW", shape.skew());
  header.define("TWIST", shape.twist());
  header.define("STACK", shape.stack());
  header.define("COLUMN_BARE", shape.isBare(Pass::columns));
  header.define("ROW_BARE", shape.isBare(Pass::rows));
  header.define("RUN", plan.run);
  header.define("WORD", shape.arithmetic->wordBytes == 4 ? "int" : "long");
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

void defineRingLists(Header& header, const Plan& plan) {
  for (const Ring ring : {Ring::f64, Ring::f32, Ring::m31, Ring::m61}) {
    header.define(fmt::format("HAS_{}", nameOf(ring)), plan.arithmetic->has(ring));
  }
  std::string all, backwards, held, local;
  for (const Ring ring : plan.arithmetic->rings) {
    const std::string entry = fmt::format("apply({}) ", nameOf(ring));
    all += entry;
    backwards.insert(0, entry);
    (plan.holdsInRegisters(ring) ? held : local) += entry;
  }
  header.define("EACH_RING(apply)", all);
  header.define("EACH_RING_BACKWARDS(apply)", backwards);
  header.define("EACH_HELD_RING(apply)", held);
  header.define("EACH_LOCAL_RING(apply)", local);
}

void defineRings(Header& header, const Plan& plan) {
  const auto& rings = plan.arithmetic->rings;
  const auto offsets = rootOffsets(plan);
  u64 dataAt = 0;
  for (size_t i = 0; i < rings.size(); ++i) {
    const auto define = [&](std::string_view name, const auto& value) {
      header.define(fmt::format("{}_{}", nameOf(rings[i]), name), value);
    };
    for (const Pass pass : {Pass::columns, Pass::rows}) {
      const Padding padding = bestPadding(plan, pass, rings[i]);
      define(pass == Pass::rows ? "ROW_PADS" : "COLUMN_PADS",
             packed({padding.period, padding.outer, padding.end, padding.plane}));
      define(pass == Pass::rows ? "ROW_FLIPS" : "COLUMN_FLIPS", packed(padding.flips));
    }
    define("ROW_LINES", plan.localLines(Pass::rows, rings[i]));
    define("DATA_AT", dataAt);
    dataAt += plan.storedValues() * elemBytes(rings[i]);
    define("COLUMN_ROOTS_AT", offsets[i].column);
    define("LAST_COLUMN_ROOTS_AT", offsets[i].lastColumn);
    define("MIDDLE_ROOTS_AT", offsets[i].middle);
    define("ROW_ROOTS_AT", offsets[i].row);
    define("ROW_FACTORS_AT", offsets[i].rowFactors);
    define("ROW_TABLES_AT", offsets[i].rowTables);
    header.text += ringValues(plan, rings[i])->constants();
  }
}

// A poll takes 0.5 to 2.5 microseconds on a GPU, and Windows resets one that is busy for two seconds.
u32 spinLimit(const Fitted& plan) { return plan.stalls ? 1U << 10 : plan.hardware.cpu ? 1U << 31 : 1U << 18; }

void defineCarry(Header& header, const Fitted& plan, u64 exponent, const ProgramRule& rule) {
  const Plan& shape = plan.shape;
  const bool fused = rule.runs != Runs::words;
  const u32 atOnce = plan.groupsAtOnce(Pass::columns);
  header.define("WORD_BITS", exponent / shape.words());
  header.define("HOST_PLACE_BYTES", placeBytes(*shape.arithmetic));
  header.define("SCALED", rule.scaled);
  header.define("WATCHED", rule.watched);
  header.define("CHECKED", rule.checked);
  // A batch's sums double a carry, as one more bit in each word does, and a factor of 3 counts as 1.6 bits. The general
  // programs also take sums of many products.
  const u64 carriedAs = exponent + (rule.batch ? shape.words() : rule.scaled ? shape.words() * 8 / 5 : 0);
  const bool isGeneral = rule.scaled && rule.watched;
  header.define("CARRY", !isGeneral && shape.hasShortCarries(carriedAs, !rule.watched) ? "int" : "long");
  header.define("SPREAD", shape.carrySpread(exponent));
  const bool sendsEarly = fused && plan.columns.groupsPerUnit > 1 && shape.carrySpread(exponent) < shape.columns();
  header.define("FIRST_CARRIED", sendsEarly ? shape.columns() / 2 : 0);
  const bool reusesMailboxes = fused && !plan.hardware.cachePerDie;  // each reuse takes a release
  header.define("CARRY_WINDOW", std::min(shape.columnGroups(), reusesMailboxes ? atOnce * 5 / 4 + 2 : UINT32_MAX));
  // Separate carries were sent by an earlier launch or never will be.
  header.define("SPIN_LIMIT", fmt::format("{}u", fused ? spinLimit(plan) : 0));
  header.define("STALL", fused && plan.stalls);
  header.define("COLUMN_AHEAD", fused && !rule.batch ? plan.columns.ahead : 0);
  if (fused) {
    header.define("TICKETS", plan.tickets);
    header.define("STAGGER", plan.stagger);
    header.define("UNITS", plan.hardware.units);
    header.define("GROUPS_AT_ONCE", atOnce);
    header.define("ALL_AT_ONCE",
                  rule.runs == Runs::bothPasses && plan.launch == Launch::resident && shape.columnGroups() <= atOnce);
  } else {
    header.define("FIRST_WORD_AT", shape.firstWordAt());
  }
}

}  // namespace

std::vector<Program> programsOf(const Fitted& plan, Purpose purpose) {
  using enum Program;
  if (plan.shape.batch > 0) {
    return plan.launch == Launch::separate ? std::vector{words, batchRows}
                                           : std::vector{words, batchRows, batchColumns};
  }
  const bool fused = plan.launch == Launch::fused, joins = plan.joinsPasses();
  if (purpose == Purpose::checking) {
    if (plan.listsPasses()) { return {checkedWords, checkedListed, checkedJoined}; }
    if (joins) { return {checkedWords, checkedGeneral, checkedJoined, square}; }
    return fused ? std::vector{checkedWords, checkedGeneral, checkedColumns} : std::vector{checkedWords};
  }
  std::vector<Program> programs{words};
  if (fused) { programs.push_back(columns); }
  programs.push_back(joins ? joined : square);
  if (plan.shape.middle.stages() > 0) { programs.push_back(firstMiddle); }
  if (plan.shape.middle.stages() > 1) { programs.push_back(secondMiddle); }
  if (purpose == Purpose::timing) { return programs; }

  if (plan.listsPasses()) { return {words, joined, scaledJoined, watchedJoined, listed}; }
  if (joins) { programs.insert(programs.end(), {scaledJoined, watchedJoined, generalColumns}); }
  if (fused) { programs.insert(programs.end(), {scaledColumns, watchedColumns, generalColumns}); }
  programs.insert(programs.end(), {multiply, prepare});
  return programs;
}

u32 threadsOf(const Fitted& plan, Program program) {
  const Runs runs = ruleOf(program).runs;
  if (runs == Runs::middle) { return std::min(MIDDLE_THREADS, plan.hardware.maxThreads); }
  const PassFit& pass = runs == Runs::rows ? plan.rows : plan.columns;
  return pass.threads * (ruleOf(program).batch ? pass.pack : 1);
}

std::string vendorDefinitions(const Hardware& hardware, bool assembly) {
  Header header;
  header.define("PTX", assembly && hardware.vendor == Vendor::nvidia ? hardware.tier : 0);
  header.define("AMDGCN", assembly && hardware.vendor == Vendor::amd ? hardware.tier : 0);
  header.define("IMITATED", hardware.imitated);
  return header.text;
}

device::ProgramText ringProgramText(const Fitted& plan, std::string name, std::string_view file, u32 threads,
                                    const std::vector<u32>& radices, std::string_view definitions, u32 localBytes,
                                    u32 registers) {
  Header header{vendorDefinitions(plan.hardware, plan.assembly)};
  if (plan.shape.arithmetic->has(Ring::f64)) { header.text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"; }
  header.define("THREADS", threads);
  header.define("LOCAL_BYTES", localBytes);
  defineRadices(header, radices);
  defineShape(header, plan);
  defineRingLists(header, plan.shape);
  defineRings(header, plan.shape);
  header.text += definitions;
  const bool takesLimit = plan.hardware.hasPtx() || plan.hardware.vendor == Vendor::intel;
  return {std::move(name), header.text + device::splicedSource(file), "-cl-std=CL1.2", localBytes,
          takesLimit ? registers : 0};
}

// A program's text names only the knobs that it uses, so that tuning one pass does not rebuild the other.
device::ProgramText programText(const Fitted& plan, u64 exponent, Program program) {
  const ProgramRule& rule = ruleOf(program);
  const Plan& shape = plan.shape;
  Header header;
  std::vector<u32> radices;
  if (rule.runs == Runs::middle) {
    header.define("MIDDLE_RADIX", shape.middle.radices[rule.middleStage]);
    header.define("MIDDLE_BLOCKS", shape.middle.blocks(rule.middleStage));
    header.define("MIDDLE_ROOTS_BEFORE", middleRootsBefore(shape, rule.middleStage));
    return ringProgramText(plan, std::string(rule.name), fileOf(rule, plan.launch), threadsOf(plan, program),
                           shape.middle.radices, header.text, 0);
  }
  if (rule.runs == Runs::rows || rule.runs == Runs::bothPasses) {
    radices = shape.row.radices;
    header.define("JOB", rule.job);
    header.define("RINGS_APART", plan.ringsApart);
    header.define("ROW_AHEAD", rule.batch ? 0 : plan.rows.ahead);
    header.define("ROW_AHEAD_LATE", plan.prefetchesRowsLate());
    header.define("HOST_ROW_FACTORS", shape.rowFactors());
  }
  if (rule.runs != Runs::rows) {
    radices.insert(radices.end(), shape.column.radices.begin(), shape.column.radices.end());
    defineCarry(header, plan, exponent, rule);
  }
  const bool dependent = plan.dependent && rule.runs != Runs::words;
  const PassFit& pass = rule.runs == Runs::rows ? plan.rows : plan.columns;
  header.define("DEPENDENT", dependent);
  u32 localBytes = localBytesOf(shape, rule.runs);
  if (rule.batch) {
    header.define("PACK", pass.pack);
    header.define("MEETS_ALL_BARRIERS", plan.hardware.cpu);
    localBytes = packedBytes(shape, rule.runs == Runs::rows ? Pass::rows : Pass::columns, pass.pack, localBytes);
  }
  device::ProgramText text = ringProgramText(plan, std::string(rule.name), fileOf(rule, plan.launch), pass.threads,
                                             radices, header.text, localBytes, pass.registers);
  text.dependent = dependent;
  return text;
}

}  // namespace gpuowl::gpu
