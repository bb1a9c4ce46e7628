#include "app/flags.h"

#include <fmt/core.h>

#include "app/options.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/work_line.h"

namespace gpuowl::app {

namespace {

using Text = std::string_view;

constexpr u64 MOST = u64{1} << 62;  // leaves room to add
constexpr int MAX_WORKERS = 64;

u64 whole(Text text, u64 least, u64 most = MOST) {
  if (const auto value = toWhole(text); value && least <= *value && *value <= most) { return *value; }
  throw InputError(
      fmt::format("expected a whole number from {} to {}", least, most == MOST ? "2^62" : std::to_string(most)));
}

// Which of two words the text is.
bool isFirst(Text text, Text first, Text second) {
  const std::string word = lowerCase(text);
  if (word != first && word != second) { throw InputError(fmt::format("expected {} or {}", first, second)); }
  return word == first;
}

u64 byteCount(Text text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  const std::string unit = upperCase(text.substr(digits));
  const auto amount = toReal(trimmed(text.substr(0, digits)));
  const bool giga = unit == "G" || unit == "GB";
  if (!amount || *amount == 0 || *amount > 1e9 || !(giga || unit.empty() || unit == "M" || unit == "MB")) {
    throw InputError("expected a size such as 800M or 3.5G");
  }
  return static_cast<u64>(*amount * (giga ? 1 << 30 : 1 << 20));
}

template <Command COMMAND>
void command(Options& options, Text value) {
  options.command = COMMAND;
  options.argument = value;
}

template <DeviceKey KEY>
void devices(Options& options, Text value) {
  options.deviceKey = KEY;
  options.devices = lowerCase(value);
}

void oneTask(Options& options, Text keyword, Text exponent) {
  const u64 p = whole(exponent, 3);
  checkExponent(p);
  options.taskLine = fmt::format("{}={}", keyword, p);
}

void kernelOptions(Options& options, Text list) {
  std::string foreign;
  for (const Text part : split(list, ',')) {
    for (const Text item : split(part, ' ')) {
      const std::size_t equals = item.find('=');
      const std::string name = upperCase(item.substr(0, equals));
      if (machine::isKernelOption(name)) {
        options.engine.use[name] = equals == Text::npos ? "1" : item.substr(equals + 1);
      } else if (!name.empty()) {
        foreign += (foreign.empty() ? "" : ",") + name;
      }
    }
  }
  if (!foreign.empty()) {
    options.note(fmt::format("-use {} is ignored: no such kernel option here", excerpt(foreign)));
  }
}

void foreignCommand(Options& options, Text /*value*/) {
  options.command = Command::nothing;
  options.note("-info, -ztune and -carryTune describe PRPLL's transforms and do nothing here; see -bench and -tune");
}

// clang-format off
constexpr Flag WORK[] = {
  {"prp", "P", "Run one PRP test of 2^P-1 instead of the work file",
   [](Options& o, Text v) { oneTask(o, "PRP", v); }},
  {"ll", "P", "Run one Lucas-Lehmer test instead of the work file",
   [](Options& o, Text v) { oneTask(o, "Test", v); }},
  {"pm1", "P", "Run one P-1 factoring attempt instead of the work file",
   [](Options& o, Text v) { oneTask(o, "Pminus1", v); }},
  {"iters", "N", "Stop, checked and saved, after N more iterations of a task",
   [](Options& o, Text v) { o.run.iterations = whole(v, 1); }},
  {"residue", "N", "With -prp or -ll: print the res64 after N iterations from the start, using no files",
   [](Options& o, Text v) { o.residue = whole(v, 0); }},
  {"wait", "", "Wait for new work instead of exiting",
   [](Options& o, Text) { o.wait = true; }},
  {"smallest", "", "Take the smallest exponent first, not the first line",
   [](Options& o, Text) { o.smallest = true; }},
  {"user", "NAME", "Your PrimeNet user name, for result lines",
   [](Options& o, Text v) { o.user = v; }},
  {"cpu", "NAME", "This computer's name, for result lines",
   [](Options& o, Text v) { o.computer = v; }},
};

constexpr Flag TESTS[] = {
  {"proof", "POWER", "Proof power, 1 to 13, or 0 for no proof (default: by exponent and free disk)",
   [](Options& o, Text v) { o.run.proofPower = whole(v, 0, run::MAX_PROOF_POWER); }},
  {"block", "N", "Block size of the Gerbicz check for a new test (default: by exponent)",
   [](Options& o, Text v) { o.run.block = whole(v, run::MIN_BLOCK, run::MAX_BLOCK); }},
  {"log", "N", "Iterations between progress lines (default: by speed)",
   [](Options& o, Text v) { o.run.logStep = whole(v, 1); }},
  {"shift", "N", "Shift of a new LL test (default: random)",
   [](Options& o, Text v) { o.run.shift = whole(v, 0); }},
  {"llsafe", "", "Run LL with a check as strong as PRP's, at about twice the cost",
   [](Options& o, Text) { o.run.llSafe = true; }},
  {"jacobi", "N", "Iterations between LL's Jacobi checks (default: by the time that one takes)",
   [](Options& o, Text v) { o.run.jacobiStep = whole(v, 0); }},
  {"B1", "N", "P-1 stage 1 bound, where the work line gives none (default: what saves the most time)",
   [](Options& o, Text v) { o.b1 = whole(v, 0); }},
  {"B2", "N", "P-1 stage 2 bound, likewise",
   [](Options& o, Text v) { o.b2 = whole(v, 0); }},
  {"rB2", "N", "B2 as N times a given B1",
   [](Options& o, Text v) { o.b2Ratio = whole(v, 1, 1'000'000); }},
  {"inject", "K", "Flip one bit on the device after iteration K, once, to show recovery",
   [](Options& o, Text v) { o.run.inject = whole(v, 0); }},
};

constexpr Flag FILES[] = {
  {"dir", "DIR", "Work in this folder; only on the command line",
   [](Options& o, Text v) { o.dir = textPath(v); }},
  {"pool", "DIR", "Take work from this shared folder's worktodo.txt, read its config.txt and put proofs there",
   [](Options& o, Text v) { o.pool = textPath(v); }},
  {"reclaim", "FOLDER", "Take over the lines and savefiles of a worker's folder that is not running",
   [](Options& o, Text v) { o.reclaim = textPath(v); }},
  {"results", "FILE", "Append results here instead of results.txt",
   [](Options& o, Text v) { o.results = textPath(v); }},
  {"tmpDir", "DIR", "Keep proof residues under this folder",
   [](Options& o, Text v) { o.run.tmpDir = textPath(v); }},
  {"save", "N", "Savefiles to keep for each task (default: 4)",
   [](Options& o, Text v) { o.run.savefilesKept = whole(v, 1); }},
  {"noclean", "", "Keep a finished task's files",
   [](Options& o, Text) { o.run.keepFiles = true; }},
  {"cleanup", "", "Remove a finished task's files (the default)",
   [](Options& o, Text) { o.run.keepFiles = false; }},
  {"keep", "proof", "Keep a finished task's proof residues",
   [](Options& o, Text v) {
     if (lowerCase(v) != "proof") { throw InputError("expected the word proof"); }
     o.run.keepProofResidues = true;
   }},
};

constexpr Flag DEVICES[] = {
  {"device", "LIST", "Device numbers as -h lists them, such as 1 or 0,2, or all for every GPU",
   devices<DeviceKey::number>, "d"},
  {"uid", "LIST", "Devices by unique id", devices<DeviceKey::uid>},
  {"pci", "LIST", "Devices by PCI address, such as 3b:00.0", devices<DeviceKey::pci>},
  {"workers", "N", "Tasks at once on each device (default: 1)",
   [](Options& o, Text v) { o.engine.workersOnDevice = static_cast<int>(whole(v, 1, MAX_WORKERS)); }},
  {"maxAlloc", "SIZE", "Device memory for each worker, such as 800M or 3.5G (default: most of it)",
   [](Options& o, Text v) { o.engine.maxAllocBytes = byteCount(v); }},
  {"fft", "SPEC", "Transform: [type:]size, type:auto, +1, -1, a plan, PRPLL's spec, or gmp for the CPU",
   [](Options& o, Text v) { o.engine.fft = v; }},
  {"carry", "short|long", "long uses a separate carry kernel instead of the fused one",
   [](Options& o, Text v) { o.engine.separateCarry = !isFirst(v, "short", "long"); }},
  {"use", "LIST", "Kernel options, as NAME or NAME=VALUE", kernelOptions},
  {"cache", "", "Keep compiled kernels on disk (the default)",
   [](Options& o, Text) { o.cacheKernels = true; }},
  {"nocache", "", "Compile the kernels at every start",
   [](Options& o, Text) { o.cacheKernels = false; }},
  {"time", "", "With -bench: time each kernel too",
   [](Options& o, Text) { o.engine.timeKernels = true; }},
  {"dump", "DIR", "Write kernel sources and binaries to this folder",
   [](Options& o, Text v) { o.engine.dumpDir = textPath(v); }},
};

constexpr Flag COMMANDS[] = {
  {"help", "", "Show the flags and the devices", command<Command::help>, "h"},
  {"version", "", "Show the version", command<Command::version>},
  {"status", "", "Show each task's progress, speed, errors, finish time and proof disk", command<Command::status>},
  {"json", "", "With -status: print JSON",
   [](Options& o, Text) { o.json = true; }},
  {"report", "[FILE]", "Write a page with charts of speed, round-off and errors (default: report.html)",
   command<Command::report>},
  {"verify", "FILE", "Check a PRP proof", command<Command::verify>},
  {"selftest", "", "Check known answers in every arithmetic that the device can run", command<Command::selftest>},
  {"bench", "[LIST]", "Time a list of exponents, or -prp P, or a standard set; -fft may list several plans",
   command<Command::bench>},
  {"tune", "[LIST]", "Find the fastest plans and write tune.txt and config.txt; takes quick, minexp=P and maxexp=P",
   command<Command::tune>},
};

constexpr Flag FOREIGN[] = {
  {"verbose", "[N]", "there is one level of detail", nullptr, "v"},
  {"roe", "", "round-off is always shown"},
  {"od", "X", "transform limits are measured; -fft chooses a plan"},
  {"yield", "", "the host always sleeps while it waits"},
  {"nospin", "", "the live bar is drawn only on a terminal"},
  {"safeMath", "", "the kernels always use exact rounding"},
  {"unsafeMath", "", "the kernels always use exact rounding"},
  {"autoverify", "POWER", "every proof is verified"},
  {"D", "N", "P-1 stage 2 chooses its own step"},
  {"mprimeDir", "DIR", "P-1 stage 2 runs on the GPU"},
  {"from", "K", "a task resumes from its newest good savefile"},
  {"binary", "FILE", "kernels come from the cache or the compiler"},
  {"info", "[SPEC]", "does nothing; see -bench", foreignCommand},
  {"ztune", "", "does nothing; see -tune", foreignCommand},
  {"carryTune", "", "does nothing; see -tune", foreignCommand},
};
// clang-format on

constexpr FlagGroup GROUPS[] = {{"Work", WORK},         {"Tests", TESTS},
                                {"Files", FILES},       {"Devices", DEVICES},
                                {"Commands", COMMANDS}, {"Accepted from PRPLL and GpuOwl, with a note", FOREIGN}};

}  // namespace

std::span<const FlagGroup> flagGroups() { return GROUPS; }

}  // namespace gpuowl::app
