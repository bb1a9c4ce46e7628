#include "factor/pm1/stage2.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/log.h"
#include "factor/divisor.h"
#include "factor/pm1/terms.h"
#include "run/progress.h"

namespace gpuowl::factor {

namespace {

class Stage2Run {
 public:
  Stage2Run(Pm1State& pm1, const run::RunSettings& runSettings, run::Saves& pm1Saves, run::Recovery& taskLadder)
      : state(pm1),
        settings(runSettings),
        saves(pm1Saves),
        recovery(taskLadder),
        progress("P2", saves.exponent(), state.goalB2, settings) {}

  run::Fault attempt(Engine& engine, const std::function<bool()>& needless) {
    try {
      return advance(engine, needless);
    } catch (const DeviceError&) {
      ++memoryHalvings;  // another program may have taken some
      throw;
    }
  }

 private:
  run::Fault advance(Engine& engine, const std::function<bool()>& needless) {
    const u64 from = state.covered;
    const LayoutChoice choice = chooseLayout(from, state.goalB2, offsetsThatFit(engine.info()) >> memoryHalvings);
    say("{} P2 from {} to {}: stride {}, {} offsets in {:.2f} GB, about {:.2f} multiplications per prime",
        engine.exponent(), from, state.goalB2, choice.stride, choice.offsetCount,
        static_cast<double>(choice.offsetCount * engine.info().regBytes) / 1e9, choice.multiplications / choice.primes);

    TermProduct terms(engine, state.stage1, state.product, from, state.goalB2,
                      makeLayout(choice.stride, choice.offsetCount));
    progress.start(from);
    sinceLine = {};
    lineMultiplications = 0;
    while (state.covered < state.goalB2 && !needless()) {
      terms.advance();
      const bool stopping = stopRequested() || (terms.multiplications() >= settings.iterations.value_or(UINT64_MAX) &&
                                                terms.covered() > from);
      const bool lineDue = settings.logStep != 0 && terms.multiplications() >= lineMultiplications + settings.logStep;
      const bool due = stopping || lineDue || progress.saveDue() || terms.covered() == state.goalB2;
      if (due && terms.covered() > state.covered) {
        if (const run::Fault fault = checkAndSave(engine, terms); fault != run::Fault::none) { return fault; }
      }
      if (stopping && state.covered < state.goalB2) { throw Stopped(); }
      progress.show(terms.covered());
    }
    return run::Fault::none;
  }

  run::Fault checkAndSave(Engine& engine, TermProduct& terms) {
    const u64 res64 = terms.res64();
    const double seconds = sinceLine.seconds();
    std::optional<mpz_class> product = terms.check();
    run::Fault fault = recovery.inspect();
    if (fault == run::Fault::none && (!product || (*product == 0 && engine.exponent() > LARGEST_SMOOTH_EXPONENT))) {
      fault = run::Fault::check;
    }

    const u64 multiplications = std::max<u64>(terms.multiplications() - lineMultiplications, 1);
    const double secondsPerNumber = seconds / static_cast<double>(terms.covered() - state.covered);
    const std::string note = recovery.errorNote();
    say("{} {} {}/{}: {:6.2f}% {:016x} {} muls, {:.0f} us/mul; ETA {}; round-off {:.3f}{}{}", engine.exponent(),
        fault == run::Fault::none ? "P2" : "EE", terms.covered(), state.goalB2,
        run::percent(terms.covered() - state.stage2From, state.goalB2 - state.stage2From), res64,
        terms.multiplications(), 1e6 * seconds / static_cast<double>(multiplications),
        run::formatEta(secondsPerNumber * static_cast<double>(state.goalB2 - terms.covered())), recovery.roundOff(),
        note.empty() ? "" : "; ", note);
    if (fault != run::Fault::none) { return fault; }

    recovery.progressed();
    state.covered = terms.covered();
    state.product = std::move(*product);
    savePm1State(state, saves, recovery);
    progress.saved();
    sinceLine = {};
    lineMultiplications = terms.multiplications();
    return run::Fault::none;
  }

  Pm1State& state;
  const run::RunSettings& settings;
  run::Saves& saves;
  run::Recovery& recovery;
  run::Progress progress;
  Stopwatch sinceLine;
  u64 lineMultiplications = 0;
  int memoryHalvings = 0;
};

}  // namespace

void savePm1State(const Pm1State& state, run::Saves& saves, const run::Recovery& recovery) {
  Savefile file = toSavefile(state);
  recovery.record(file);
  saves.write([file = std::move(file)]() mutable { return std::move(file); });
}

run::End runStage2(Pm1State& state, const run::RunSettings& settings, run::Saves& saves, run::Recovery& recovery,
                   const std::function<bool()>& needless) {
  Stage2Run run(state, settings, saves, recovery);
  try {
    recovery.persist([&](Engine& engine) { return run.attempt(engine, needless); });
  } catch (const Stopped&) {
    throwIfStopped();
    return run::End::limitReached;
  }
  return run::End::finished;
}

}  // namespace gpuowl::factor
