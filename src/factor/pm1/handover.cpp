#include "factor/pm1/handover.h"

#include "base/bigint.h"
#include "base/log.h"
#include "engine/gmp_engine.h"
#include "engine/powers.h"
#include "factor/export.h"
#include "factor/pm1/files.h"
#include "factor/pm1/shelves.h"
#include "formats/foreign_pm1.h"
#include "formats/resume_line.h"
#include "run/saves.h"

namespace gpuowl::factor {

namespace fs = std::filesystem;

namespace {

// Each program's, from the newest to the oldest.
std::array<std::vector<fs::path>, 2> foreignSavefiles(Modulus modulus, const fs::path& folder) {
  std::vector<fs::path> prime95, prpll = listFolder(folder / fmt::format("p1-{}", modulus), modulus.key());
  for (const std::string& name : std::set{prime95Pm1Name(modulus.exponent), fmt::format("m{}", modulus.exponent)}) {
    for (const char* age : {"", ".bu", ".bu2"}) {
      if (std::error_code ignored; fs::is_regular_file(folder / (name + age), ignored)) {
        prime95.push_back(folder / (name + age));
      }
    }
  }
  std::ranges::reverse(prpll);
  return {prime95, prpll};
}

// Stage 1 ends in a power of 3 whose exponent is a multiple of factorStep(), which is even. A residue that is wrong is
// still a square by the Jacobi symbol one time in two, and such a power modulo a known prime one time in factorStep().
void checkPower(const Task& task, const mpz_class& residue, bool holdsForKnownFactors, run::Retries& retries) {
  const mpz_class step = toBig(task.modulus.factorStep());
  for (const mpz_class& q : task.knownFactors) {
    if (!holdsForKnownFactors || q % step != 1 || mpz_probab_prime_p(q.get_mpz_t(), 1) == 0) { continue; }
    mpz_class power;
    mpz_powm(power.get_mpz_t(), residue.get_mpz_t(), mpz_class(q / step).get_mpz_t(), q.get_mpz_t());
    if (power != 1) { throw InputError(fmt::format("its residue is wrong modulo the known factor {}", q.get_str())); }
  }
  auto symbol = run::detach([residue, number = mpz_class(task.modulus.value() / task.knownProduct())] {
    return mpz_jacobi(residue.get_mpz_t(), number.get_mpz_t());
  });
  if (retries.await(symbol) != 1) { throw InputError("its residue fails the Jacobi check"); }
}

void shelve(const Task& task, const run::RunSettings& settings, u64 b1, const mpz_class& residue) {
  run::claimSaveFolder(settings, pm1SaveId(task));
  shelveState(task, settings,
              {.goalB1 = b1,
               .goalB2 = b1,
               .b1 = b1,
               .stage1 = task.modulus.reduce(residue),
               .stage2From = b1,
               .covered = b1,
               .product = task.modulus.reduce(residue - 1)});
}

// GMP-ECM leaves factorStep() out of its exponent.
void shelveResumeLine(const Task& task, const run::RunSettings& settings, run::Retries& retries) {
  const ResumeLine line = readResumeLine(task, 0);
  if (fileSize(run::saveFolder(settings, pm1SaveId(task)) / run::OWNER_FILE) &&
      std::ranges::any_of(storedRuns(task, settings), &StoredRun::isOwn)) {
    return;
  }
  try {
    checkPower(task, line.x, false, retries);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: the P-1 of {}: {}", task.handover.file, task.modulus.name(), error.what()));
  }
  const std::unique_ptr<Engine> host = makeGmpEngine(task.modulus);
  Reg x = host->load(line.x);
  raise(*host, x, task.modulus.factorStep());
  shelve(task, settings, line.task.b1, host->read(x));
}

}  // namespace

void shelveForeignStages(const Task& task, const run::RunSettings& settings, run::Retries& retries) {
  if (!task.handover.lines.empty()) { return shelveResumeLine(task, settings, retries); }
  for (const std::vector<fs::path>& paths : foreignSavefiles(task.modulus, settings.dir)) {
    for (const fs::path& path : paths) {
      const std::string name = pathText(path.lexically_normal());
      try {
        const ForeignStage1 found = decodeForeignPm1(readFile(path, maxSavefileBytes(task.modulus)).value_or(""));
        if (found.modulus != task.modulus) { throw InputError("it belongs to another number"); }
        const auto goesAsFar = [&](const StoredRun& run) { return run.state.b1 >= found.b1; };
        if (std::ranges::any_of(storedRuns(task, settings), goesAsFar)) { break; }
        checkPower(task, found.residue, true, retries);
        shelve(task, settings, found.b1, found.residue);
        say("{} has a finished stage 1 with B1={} in {}, which passes its checks", task.modulus, found.b1, name);
        break;
      } catch (const InputError& error) { say("note: {}: {}; it is left alone", name, error.what()); }
    }
  }
}

void exportStage1(const Task& task, const Pm1State& state, const run::RunSettings& settings) {
  if (settings.exportFile.empty()) { return; }
  const Task finished{
      .kind = TaskKind::pm1, .modulus = task.modulus, .knownFactors = task.knownFactors, .b1 = state.b1};
  exportLines(formatResumeLine({finished, {}, state.stage1}), pm1SaveId(task), settings);
}

}  // namespace gpuowl::factor
