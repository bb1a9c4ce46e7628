// Two checks guard the run. The Jacobi symbol, taken on a host thread, notices half of all errors. With -llsafe the
// sequence's own check notices them all, before anything is saved.
#include "primality/ll.h"

#include <random>

#include "base/bigint.h"
#include "base/log.h"
#include "primality/ll_sequence.h"
#include "run/progress.h"
#include "run/saves.h"

namespace gpuowl::primality {

namespace {

// A Jacobi symbol takes about this long for each bit of the exponent, and gets this share of one core.
constexpr double JACOBI_SECONDS_PER_BIT = 0.5e-6;
constexpr double JACOBI_CORE_SHARE = 0.025;

// s(k + 1), when s(k) passes the Jacobi check. That is on (s(k + 1) - 2 | M), which is -1 at the start and which no
// correct step changes; the symbol of s(k) itself could miss an error that the next step brings out.
std::optional<mpz_class> nextIfSound(const mpz_class& s, u64 exponent) {
  const mpz_class nextLessTwo = reduce(s * s - 4, exponent);
  // A wiped buffer runs through 0, -2, 2, 2 ... The symbol is also 0, and tells nothing, when s - 2 shares a factor.
  if (s == 0 || nextLessTwo == 0 || mpz_jacobi(nextLessTwo.get_mpz_t(), mersenne(exponent).get_mpz_t()) == 1) {
    return {};
  }
  return reduce(nextLessTwo + 2, exponent);
}

class LlRun {
 public:
  LlRun(u64 exponent, u64 total, const run::RunSettings& runSettings, run::Recovery& taskLadder)
      : p(exponent),
        settings(runSettings),
        recovery(taskLadder),
        saves(settings, SaveKind::ll, p),
        progress("LL", p, total, settings),
        inject(settings.inject) {
    std::random_device random;
    firstShift = settings.shift ? *settings.shift % p : std::uniform_int_distribution<u64>(1, p - 1)(random);
    if (inject == p - 2) { inject = p - 3; }
    adoptSavefile();
  }

  // Runs to s(last) on the device and returns it.
  mpz_class runTo(u64 last, bool withJacobi) {
    const u64 start = latest().k;
    const u64 stopAt = std::min(last, start + std::min(last, settings.iterations.value_or(last)));
    try {
      recovery.persist([&](Engine& engine) {
        const run::Fault fault = advance(engine, stopAt);
        if (fault != run::Fault::none || !withJacobi) { return fault; }
        say("{} Jacobi check of iteration {}, on the CPU", p, stopAt);
        startJacobi();
        return finishJacobi();
      });
      if (stopAt < last) {
        saveSound();
        throw Stopped();
      }
    } catch (const Stopped&) {
      saves.flush();
      throw;
    }
    return latest().value;
  }

  // The term after the last one that passed the Jacobi check.
  [[nodiscard]] const mpz_class& successor() const { return afterSound; }
  [[nodiscard]] u64 shift() const { return firstShift; }

 private:
  void adoptSavefile() {
    while (const Savefile* file = saves.latest()) {
      const auto soundValue = file->trailer.find("soundResidue");
      if (file->iteration > p - 3) {
        saves.reject("its iteration is beyond the test's end");
      } else if (soundValue != file->trailer.end()) {
        sound = {std::min(fieldOf(file->trailer, "soundIteration"), file->iteration), reduce(soundValue->second, p)};
        firstShift = fieldOf(file->trailer, "shift") % p;
        recovery.restore(*file);
        break;
      } else {
        say("{} Jacobi check of the imported savefile, on the CPU", p);
        if (run::await(checkInBackground(file->residue))) {
          sound = latest();
          firstShift = 0;
          break;
        }
        saves.reject("it fails the Jacobi check");
      }
    }
    if (settings.shift && *settings.shift % p != firstShift) { say("{} keeps its savefile's shift", p); }
  }

  Term latest() {
    const Savefile* file = saves.latest();
    return file != nullptr ? Term{file->iteration, file->residue} : Term{};
  }

  run::Fault advance(Engine& engine, u64 stopAt) {
    const Term start = latest();
    u64 k = start.k;
    LlSequence term(engine, start, firstShift, settings.llSafe);
    progress.start(k, k > 0 ? saves.latest()->seconds : 0);

    while (k < stopAt) {
      ++k;
      term.step();
      if (k == inject) {
        inject.reset();
        term.flip(settings.llSafe ? p / 2 : bitThatJacobiSees(term.snapshot()()));
      }

      const bool stopping = stopRequested();
      const bool jacobiStarts = !stopping && k < stopAt && jacobiDue(k);
      const bool saving = stopping || k == stopAt || jacobiStarts || progress.saveDue();
      if (saving || progress.lineDue(k)) {
        const bool withLine = k == stopAt || progress.lineDue(k);
        if (const run::Fault fault = pause(k, term, saving, withLine); fault != run::Fault::none) { return fault; }
      }
      if (stopping) { throw Stopped(); }
      if (jacobiStarts) { startJacobi(); }
      if (jacobi.valid() && run::isReady(jacobi) && finishJacobi() != run::Fault::none) { return run::Fault::jacobi; }
      progress.show(k);
    }
    return run::Fault::none;
  }

  // Waits for the device and looks at its work, then saves it or prints a line or both.
  run::Fault pause(u64 k, LlSequence& term, bool saving, bool withLine) {
    const u64 res64 = term.res64();
    const Stopwatch checking;
    Snapshot value = saving ? term.snapshot() : nullptr;
    const bool checked = saving && settings.llSafe;
    if (checked) {
      value = [taken = value()] { return taken; };
    }
    const bool wiped = res64 == 2 && p > 64 && k <= p - 3;
    const run::Fault fault = recovery.inspect(!wiped && (!checked || term.confirms({k, value()})));
    if (fault != run::Fault::none) {
      recovery.failedAt(k);
      progress.line("EE", k, res64, recovery.roundOff());
      return fault;
    }
    if (checked) { recovery.progressed(k); }
    if (saving) { save(k, std::move(value)); }
    if (withLine || stopRequested()) {
      progress.line(checked ? "OK" : "LL", k, res64, recovery.roundOff(), checked ? checking.seconds() : 0,
                    recovery.errorNote());
    }
    return run::Fault::none;
  }

  // Each savefile also holds the last term that passed the Jacobi check, so a rollback needs no older file.
  void save(u64 k, Snapshot value) {
    Savefile start;
    start.iteration = k;
    start.seconds = progress.totalSeconds(k);
    start.trailer = {{"shift", toBig(firstShift)}, {"soundIteration", toBig(sound.k)}, {"soundResidue", sound.value}};
    recovery.record(start);
    saves.write([file = std::move(start), value = std::move(value)]() mutable {
      file.residue = value();
      return std::move(file);
    });
    progress.saved();
  }

  void saveSound() {
    if (sound.k == 0) { return; }
    save(sound.k, [value = sound.value] { return value; });
  }

  [[nodiscard]] bool jacobiDue(u64 k) const {
    if (jacobi.valid() || k > p - 3) { return false; }
    if (settings.jacobiStep != 0) { return k >= run::nextMultiple(sound.k, settings.jacobiStep); }
    const double secondsUnchecked = progress.secondsPerIteration(k) * static_cast<double>(k - sound.k);
    return secondsUnchecked * JACOBI_CORE_SHARE > std::max(0.25, JACOBI_SECONDS_PER_BIT * static_cast<double>(p));
  }

  [[nodiscard]] std::future<std::optional<mpz_class>> checkInBackground(const mpz_class& value) const {
    return run::detach([value, exponent = p] { return nextIfSound(value, exponent); });
  }

  void startJacobi() {
    candidate = latest();
    jacobi = checkInBackground(candidate.value);
  }

  run::Fault finishJacobi() {
    if (auto next = run::await(std::move(jacobi))) {
      say("{} Jacobi check passed at iteration {}", p, candidate.k);
      sound = std::move(candidate);
      afterSound = std::move(*next);
      recovery.progressed(sound.k);
      return run::Fault::none;
    }
    recovery.failedAt(candidate.k);
    progress.line("EE", candidate.k, low64(candidate.value), recovery.roundOff(), 0, "Jacobi check");
    saveSound();
    while (latest().k > sound.k) { saves.reject("it may hold the error that the Jacobi check found"); }
    return run::Fault::jacobi;
  }

  // -inject is there to show a recovery, and any other bit would make the result wrong.
  [[nodiscard]] u64 bitThatJacobiSees(const mpz_class& value) const {
    say("{} -inject: looking for a bit whose flip the Jacobi check notices, on the CPU", p);
    u64 bit = 0;
    while (bit + 1 < p && run::await(checkInBackground(value ^ (mpz_class(1) << bit)))) { ++bit; }
    return bit;
  }

  u64 p;
  const run::RunSettings& settings;
  run::Recovery& recovery;
  run::Saves saves;
  run::Progress progress;
  std::optional<u64> inject;
  u64 firstShift = 0;
  Term sound;      // the last term that passed the Jacobi check
  Term candidate;  // the one being checked
  mpz_class afterSound;
  std::future<std::optional<mpz_class>> jacobi;
};

}  // namespace

Result runLl(u64 exponent, const run::RunSettings& settings, run::Recovery& recovery) {
  LlRun run(exponent, exponent - 2, settings, recovery);
  // The last step is the host's, as part of the last Jacobi check: a zero from the device proves nothing.
  run.runTo(exponent - 3, true);
  Result result;
  result.kind = TaskKind::ll;
  result.prime = run.successor() == 0;
  result.res64 = low64(run.successor());
  result.shift = run.shift();
  return result;
}

u64 llResidue(u64 exponent, u64 iterations, const run::RunSettings& settings, run::Recovery& recovery) {
  return low64(
      LlRun(exponent, iterations, settings, recovery).runTo(iterations, settings.inject && iterations <= exponent - 3));
}

}  // namespace gpuowl::primality
