#include "factor/pm1/stage2.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/log.h"
#include "factor/divisor.h"
#include "factor/pm1/terms.h"
#include "run/progress.h"

namespace {

class Stage2Run {
 public:
  Stage2Run(Pm1State& pm1, const RunSettings& runSettings, Saves& pm1Saves, Ladder& taskLadder)
      : state(pm1),
        settings(runSettings),
        saves(pm1Saves),
        ladder(taskLadder),
        progress("P2", saves.exponent(), state.goalB2, settings) {}

  Fault attempt(Engine& engine, const std::function<bool()>& needless) {
    try {
      return advance(engine, needless);
    } catch (const DeviceError&) {
      ++memoryHalvings;  // another program may have taken some
      throw;
    }
  }

 private:
  Fault advance(Engine& engine, const std::function<bool()>& needless) {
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
        if (const Fault fault = checkAndSave(engine, terms); fault != Fault::none) { return fault; }
      }
      if (stopping && state.covered < state.goalB2) { throw Stopped(); }
      progress.show(terms.covered());
    }
    return Fault::none;
  }

  Fault checkAndSave(Engine& engine, TermProduct& terms) {
    const u64 res64 = terms.res64();
    const double seconds = sinceLine.seconds();
    std::optional<mpz_class> product = terms.check();
    Fault fault = ladder.inspect();
    if (fault == Fault::none && (!product || (*product == 0 && engine.exponent() > LARGEST_SMOOTH_EXPONENT))) {
      fault = Fault::check;
    }

    const u64 multiplications = std::max<u64>(terms.multiplications() - lineMultiplications, 1);
    const double secondsPerNumber = seconds / static_cast<double>(terms.covered() - state.covered);
    const std::string note = ladder.errorNote();
    say("{} {} {}/{}: {:6.2f}% {:016x} {} muls, {:.0f} us/mul; ETA {}; round-off {:.3f}{}{}", engine.exponent(),
        fault == Fault::none ? "P2" : "EE", terms.covered(), state.goalB2,
        percent(terms.covered() - state.stage2From, state.goalB2 - state.stage2From), res64, terms.multiplications(),
        1e6 * seconds / static_cast<double>(multiplications),
        formatEta(secondsPerNumber * static_cast<double>(state.goalB2 - terms.covered())), ladder.roundOff(),
        note.empty() ? "" : "; ", note);
    if (fault != Fault::none) { return fault; }

    ladder.progressed();
    state.covered = terms.covered();
    state.product = std::move(*product);
    savePm1State(state, saves, ladder);
    progress.saved();
    sinceLine = {};
    lineMultiplications = terms.multiplications();
    return Fault::none;
  }

  Pm1State& state;
  const RunSettings& settings;
  Saves& saves;
  Ladder& ladder;
  Progress progress;
  Stopwatch sinceLine;
  u64 lineMultiplications = 0;
  int memoryHalvings = 0;
};

}  // namespace

void savePm1State(const Pm1State& state, Saves& saves, const Ladder& ladder) {
  Savefile file = toSavefile(state);
  ladder.record(file);
  saves.write([file = std::move(file)]() mutable { return std::move(file); });
}

void runStage2(Pm1State& state, const RunSettings& settings, Saves& saves, Ladder& ladder,
               const std::function<bool()>& needless) {
  Stage2Run run(state, settings, saves, ladder);
  ladder.persist([&](Engine& engine) { return run.attempt(engine, needless); });
}
