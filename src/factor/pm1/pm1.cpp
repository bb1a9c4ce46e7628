#include "factor/pm1/pm1.h"

#include <numbers>
#include <semaphore>

#include "base/bigint.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "factor/divisor.h"
#include "factor/pm1/buckets.h"
#include "factor/pm1/costs.h"
#include "factor/pm1/exponent.h"
#include "factor/pm1/stage2.h"
#include "primality/prp.h"
#include "primality/task_state.h"
#include "run/progress.h"

namespace gpuowl::factor {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

// Each takes a core and some twenty residues of memory, and quick tasks would otherwise pile them up.
std::counting_semaphore<> freeGcdSlots(std::clamp(std::thread::hardware_concurrency(), 2U, 8U));

// An empty file: the test's P-1 found no factor, and that result is recorded.
fs::path doneMark(const Task& task, const run::RunSettings& settings) {
  return run::saveFolder(settings, SaveKind::pm1, task.exponent) / "done";
}

void removeSavefiles(const run::RunSettings& settings, SaveKind kind, u64 exponent) {
  for (const run::SaveEntry& entry : run::listSavefiles(settings, kind, exponent)) { removePath(entry.path); }
}

// Ends a chain's run when a GCD is done. It waits for that at `lastChance`, so that no proof is made in vain.
class Lookout : public run::Rider {
 public:
  Lookout(const std::future<Result>& awaited, u64 lastChance) : gcd(awaited), last(lastChance) {}

  [[nodiscard]] u64 nextVisit(u64 iteration) const override {
    return std::max(iteration + 1, std::min(run::nextMultiple(iteration, 100), last));
  }
  void visit(Engine& /*engine*/, u64 iteration, const Reg& /*residue*/) override {
    if (iteration >= last || run::isReady(gcd)) { throw Stopped(); }
  }

 private:
  const std::future<Result>& gcd;
  u64 last;
};

class Pm1Run {
 public:
  Pm1Run(const Task& toRun, const run::RunSettings& runSettings, run::Recovery& taskLadder)
      : task(toRun), p(task.exponent), settings(runSettings), recovery(taskLadder), saves(settings, SaveKind::pm1, p) {}

  run::Outcome run() {
    resume();
    if (state.goalB1 == 0 || state.givenB1 != task.b1 || state.givenB2 != task.b2) { setGoal(); }
    announce();
    try {
      if (state.b1 < state.goalB1) { runStage1(); }
      if (auto found = runStage2UnlessFound()) { return {std::move(found), {}}; }
      saves.background().finish();
      if (!isPlainPrp()) { return {{}, startGcd()}; }
      return {testUntilDone(startGcd()), {}};
    } catch (const Stopped&) {
      saves.flush();
      throw;
    }
  }

 private:
  [[nodiscard]] bool isPlainPrp() const {
    return task.kind == TaskKind::prp && primality::prpSaveKind(task) == SaveKind::prp;
  }

  void resume() {
    while (const Savefile* file = saves.latest()) {
      try {
        state = toPm1State(*file);
        recovery.restore(*file);
        return;
      } catch (const InputError& error) { saves.reject(error.what()); }
    }
  }

  void setGoal() {
    // A test that is under way has less left to save, and no early squarings to share.
    const primality::TaskState test =
        task.kind == TaskKind::pm1 ? primality::TaskState() : primality::taskState(task, settings);
    const double testsSaved = task.testsSaved == 0 ? 1 : task.testsSaved - run::percent(test.iteration, p) / 100;
    const bool canShare = isPlainPrp() && test.iteration == 0 && state.b1 == 0;
    const Bounds bounds = boundsFor(task, testsSaved, canShare, recovery);

    if (const u64 b1 = std::max(bounds.b1, state.b1); b1 != state.goalB1) {
      removeSavefiles(settings, SaveKind::stage1, p);
      state.goalB1 = b1;
      // Stage 1 has about B1 / ln 2 bits, and must end well before the test does.
      state.shared = canShare && 2 * std::numbers::log2e * static_cast<double>(b1 + 10) < static_cast<double>(p);
    }
    state.goalB2 = std::max(bounds.b2, state.goalB1);
    state.givenB1 = task.b1;
    state.givenB2 = task.b2;
    savePm1State(state, saves, recovery);
  }

  void announce() const {
    const double depth = trialDepth(p, task.factoredBits);
    const auto chance = [&](u64 b2) { return 100 * factorChance(p, depth, {state.goalB1, b2}); };
    say("{} P-1 with B1={}, B2={}: the chance of a factor is {:.2f}% ({:.2f}% in stage 1) if none is below 2^{:g}", p,
        state.goalB1, state.goalB2, chance(state.goalB2), chance(state.goalB1), depth);
  }

  void runStage1() {
    const mpz_class exponent = run::await(
        run::detach([p = p, finished = state.b1, b1 = state.goalB1] { return stage1Exponent(p, finished, b1); }));
    const u64 bits = mpz_sizeinbase(exponent.get_mpz_t(), 2);
    std::optional<mpz_class> power;
    if (state.shared && isPlainPrp()) {
      say("{} stage 1 takes its {} squarings from the PRP test", p, bits);
      power = ride(exponent, [&](run::Rider& buckets) { primality::runPrp(task, settings, recovery, &buckets); });
    }
    if (!power) {
      if (std::exchange(state.shared, false)) { savePm1State(state, saves, recovery); }
      say("{} P1 B1={}, B2={}; {} bits", p, state.goalB1, state.goalB2, bits);
      power = powerAlone(exponent, bits);
    }

    state.b1 = state.goalB1;
    state.stage1 = std::move(*power);
    restartStage2(state.b1);
    savePm1State(state, saves, recovery);
    saves.background().finish();
  }

  mpz_class powerAlone(const mpz_class& exponent, u64 bits) {
    const auto run = [&](const run::Chain& chain) {
      run::Saves chainSaves(settings, SaveKind::stage1, p);
      return run::runChain(chain, settings, chainSaves, recovery);
    };
    if (state.b1 == 0) { return run({.label = "P1", .base = 1, .length = bits, .bits = exponent, .tag = "P1"}); }

    // Only a factor of 3 comes free with a squaring, so an extension squares the old result and collects the power.
    for (;;) {
      const auto power = ride(exponent, [&](run::Rider& buckets) {
        run({.label = "P1", .base = state.stage1, .length = bits, .tag = "P1", .riders = {&buckets}});
      });
      if (power) { return *power; }
      removeSavefiles(settings, SaveKind::stage1, p);
    }
  }

  std::optional<mpz_class> ride(const mpz_class& exponent, const std::function<void(run::Rider&)>& runChainWith) {
    Buckets buckets(exponent, state.goalB1, measureCosts(recovery).product);
    try {
      runChainWith(buckets);
    } catch (const Stopped&) {
      if (stopRequested() || !buckets.wantsPause()) { throw; }
    }
    return buckets.result();
  }

  void restartStage2(u64 from) {
    state.stage2From = state.covered = from;
    state.product = reduce(state.stage1 - 1, p);
  }

  // Where the aim is to spare a test, any factor will do: a GCD of what there is so far runs beside stage 2.
  std::optional<Result> runStage2UnlessFound() {
    const u64 from = std::clamp(task.b2Start, state.b1, state.goalB2);
    if (from < state.stage2From || from > state.covered) { restartStage2(from); }
    if (state.covered >= state.goalB2) { return {}; }

    std::future<Result> early = task.testsSaved > 0 ? startGcd() : std::future<Result>();
    std::optional<Result> found;
    runStage2(state, settings, saves, recovery, [&] {
      if (early.valid() && run::isReady(early)) {
        if (Result result = early.get(); !result.factors.empty()) { found = std::move(result); }
      }
      return found.has_value();
    });
    return found;
  }

  std::future<Result> startGcd() {
    Result start;
    start.kind = TaskKind::pm1;
    start.b1 = state.b1;
    start.b2 = state.covered > state.stage2From ? state.covered : 0;
    recovery.describe(start);
    while (!freeGcdSlots.try_acquire_for(50ms)) { throwIfStopped(); }
    say("{} GCD for B1={}, B2={}, on the CPU", p, state.b1, std::max(state.b1, start.b2));
    return run::detach([result = start, exponent = p, known = task.knownFactors, product = state.product]() mutable {
      const Bounds bounds{result.b1, std::max(result.b1, result.b2)};
      if (const auto factor = findDivisor(exponent, known, product, bounds)) { result.factors = {*factor}; }
      freeGcdSlots.release();
      return result;
    });
  }

  // Most numbers have no such factor, so the test does not wait for the GCD.
  Result testUntilDone(std::future<Result> gcd) {
    run::RunSettings unlimited = settings;
    unlimited.iterations.reset();
    Lookout lookout(gcd, p - 2);
    try {
      primality::runPrp(task, unlimited, recovery, &lookout);
    } catch (const Stopped&) { throwIfStopped(); }
    return run::await(std::move(gcd));
  }

  const Task& task;
  u64 p;
  const run::RunSettings& settings;
  run::Recovery& recovery;
  run::Saves saves;
  Pm1State state;
};

}  // namespace

void checkBounds(const Task& task) {
  if (task.b1 > MAX_B1) { throw InputError(fmt::format("B1={} is above the limit of {}", task.b1, MAX_B1)); }
  if (task.b2 > MAX_B2) { throw InputError(fmt::format("B2={} is above the limit of {}", task.b2, MAX_B2)); }
}

bool needsPm1(const Task& task, const run::RunSettings& settings) {
  return task.kind == TaskKind::pm1 || (task.testsSaved > 0 && !fileSize(doneMark(task, settings)));
}

run::Outcome runPm1(const Task& task, const run::RunSettings& settings, run::Recovery& recovery) {
  return Pm1Run(task, settings, recovery).run();
}

void cleanUpPm1(const Task& task, const Result& result, const run::RunSettings& settings) {
  if (task.kind != TaskKind::pm1 && task.testsSaved == 0) { return; }
  const bool testGoesOn = !endsTask(task, result);
  if (testGoesOn) {
    replaceFile(doneMark(task, settings), "");
  } else if (task.kind != TaskKind::pm1) {
    removePath(doneMark(task, settings));
  }
  if (settings.keepFiles) { return; }
  removeSavefiles(settings, SaveKind::stage1, task.exponent);
  if (task.testsSaved == 0) { return; }  // what was not done to spare a test is kept, to be extended
  removeSavefiles(settings, SaveKind::pm1, task.exponent);
  if (!testGoesOn) { removePath(run::saveFolder(settings, SaveKind::pm1, task.exponent)); }
}

}  // namespace gpuowl::factor
