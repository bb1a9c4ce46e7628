#include "run/chain.h"

#include <bit>

#include "base/bigint.h"
#include "base/log.h"
#include "engine/powers.h"
#include "run/progress.h"

namespace gpuowl::run {

namespace {

// A stop waits for the end of the block and for a check when each takes less than this.
constexpr double QUICK_BLOCK_SECONDS = 0.75;

// PRPLL resumes both of the larger sizes.
u64 defaultBlock(u64 length) {
  if (length >= 500'000) { return 1000; }
  return length >= 1000 ? 200 : MIN_BLOCK;
}

// x^(2^n - 1), by n - 1 squarings and a few multiplications: each round doubles the run of ones in the exponent.
Reg allOnesPower(Engine& engine, const Reg& x, u64 n) {
  Reg power = duplicate(engine, x);
  for (int bit = static_cast<int>(std::bit_width(n)) - 2; bit >= 0; --bit) {
    const Prepared half = engine.prepare(power);
    squareRepeatedly(engine, power, n >> (bit + 1));
    engine.mul(power, half);
    if ((n >> bit) % 2 == 1) {
      engine.square(power, 1);
      multiply(engine, power, x);
    }
  }
  return power;
}

// The chain on one engine, at iteration `k`.
struct Position {
  Engine& engine;
  u64 block = 0;
  u64 k = 0;
  Reg residue{};     // R(k)
  Reg blockStart{};  // R(boundary())
  Reg product{};     // D(boundary())

  [[nodiscard]] u64 boundary() const { return k / block * block; }
};

class ChainRun {
 public:
  ChainRun(const Chain& toRun, const RunSettings& runSettings, Saves& chainSaves, Recovery& taskLadder)
      : chain(toRun),
        settings(runSettings),
        saves(chainSaves),
        recovery(taskLadder),
        progress(chain.label, saves.exponent(), chain.length, settings),
        inject(settings.inject) {}

  mpz_class run() {
    if (const Savefile* file = saves.latest()) { recovery.restore(*file); }
    try {
      recovery.persist([this](Engine& engine) { return attempt(engine); });
    } catch (const Stopped&) {
      saves.flush();
      throw;
    }
    saves.background().finish();
    return std::move(result);
  }

 private:
  // From the latest savefile to the end, a stop or a fault.
  Fault attempt(Engine& engine) {
    Position at{engine};
    if (const Fault fault = resume(at); fault != Fault::none) { return fault; }

    // However this attempt ends, the riders leave before the engine can.
    const std::shared_ptr<void> alight(nullptr, [this](void*) {
      for (Rider* rider : chain.riders) { rider->alight(); }
    });
    const Savefile* file = saves.latest();
    nextVisits.clear();
    for (Rider* rider : chain.riders) {
      rider->board(engine, at.k, file != nullptr ? file->trailer : Trailer());
      nextVisits.push_back(rider->nextVisit(at.k));
    }
    if (settings.iterations && !stopAt) { stopAt = at.k + *settings.iterations; }
    if (at.k == chain.length) { takeResult(at); }
    savedAt = at.k;
    progress.start(at.k, file != nullptr ? file->seconds : 0);

    try {
      return advance(at);
    } catch (const Stopped&) {
      if (at.k > savedAt && recovery.inspect() == Fault::none) { saveUnverified(at); }
      throw;
    }
  }

  Fault resume(Position& at) {
    while (const Savefile* file = saves.latest()) {
      if (!fitsChain(*file)) {
        saves.reject("its state does not fit its block size or the task");
        continue;
      }
      rebuild(at, *file);
      const u64 res64 = at.engine.res64(at.residue);
      if (const Fault fault = recovery.inspect(); fault != Fault::none) { return fail(at, fault, res64); }
      if (res64 != file->res64) {
        if (!isToBlame(*file, at)) { return fail(at, Fault::check, res64); }
        saves.reject("its residue fails the Gerbicz check");
        continue;
      }
      if (const auto ahead = file->trailer.find("aheadResidue"); ahead != file->trailer.end()) {
        at.k += fieldOf(file->trailer, "ahead");
        at.residue = at.engine.load(ahead->second);
      }
      return Fault::none;
    }
    at.block = settings.block != 0 ? settings.block : defaultBlock(chain.length);
    at.k = 0;
    at.product = constant(at.engine, 1);
    at.blockStart = constant(at.engine, chain.base);
    at.residue = duplicate(at.engine, at.blockStart);
    return Fault::none;
  }

  [[nodiscard]] bool fitsChain(const Savefile& file) const {
    const u64 ahead = fieldOf(file.trailer, "ahead");
    return file.residue != 0 && ahead < file.block && file.iteration % file.block == 0 &&
           file.iteration <= chain.length && file.iteration + ahead <= chain.length;
  }

  // A savefile holds D(k). The check's equation, solved for R(k), gives the rest.
  void rebuild(Position& at, const Savefile& file) const {
    at.block = file.block;
    at.k = file.iteration;
    at.product = at.engine.load(file.residue);
    at.blockStart = allOnesPower(at.engine, at.product, at.block);
    applyCorrection(at, at.blockStart);
    at.residue = duplicate(at.engine, at.blockStart);
  }

  // A failing device must not cost a good file, so it first has to show that it rebuilt the residue correctly.
  [[nodiscard]] bool isToBlame(const Savefile& file, const Position& at) const {
    return equationHolds(at, false) && at.engine.read(at.product) == file.residue &&
           low64(at.engine.read(at.residue)) != file.res64;
  }

  Fault advance(Position& at) {
    // An early check shows a bad plan at once. The one before the end makes a savefile from which to finish quickly.
    const u64 earlyCheck = at.boundary() + 2 * at.block;
    const u64 lastSave = (std::max<u64>(chain.length, 1) - 1) / at.block * at.block;
    const u64 end = nextMultiple(chain.length, at.block);
    // A check costs one block, and the multiplications about two squarings in each.
    const u64 checkStep = at.block * (std::max<u64>(at.block, 200) / (recovery.errors().total() > 0 ? 5 : 1));

    for (;;) {
      step(at);
      const bool stopping = at.k <= lastSave && shouldStop(at.k);
      if (at.k % at.block == 0 &&
          (stopping || at.k % checkStep == 0 || at.k == earlyCheck || at.k == lastSave || at.k == end)) {
        if (const Fault fault = check(at); fault != Fault::none || at.k == end) { return fault; }
        if (stopping) { throw Stopped(); }
      } else if (at.k < chain.length && (progress.lineDue(at.k) || progress.saveDue())) {
        const u64 res64 = at.engine.res64(at.residue);
        if (const Fault fault = recovery.inspect(); fault != Fault::none) { return fail(at, fault, res64); }
        if (progress.lineDue(at.k)) { progress.line(chain.tag, at.k, res64, recovery.roundOff()); }
        if (progress.saveDue()) { saveUnverified(at); }
      }
      if (stopRequested() && !isQuick(at)) { throw Stopped(); }
      progress.show(at.k);
    }
  }

  void step(Position& at) {
    ++at.k;
    at.engine.square(at.residue, 1, {.factor = bitAt(at.k) ? 3 : 1});
    if (at.k == inject) {
      inject.reset();
      flipBit(at.engine, at.residue, saves.exponent() / 2);
    }
    if (at.k == chain.length) { takeResult(at); }
    if (at.k % at.block == 0) {
      multiply(at.engine, at.product, at.blockStart);
      at.engine.copy(at.blockStart, at.residue);
    }
    for (std::size_t i = 0; i < nextVisits.size(); ++i) {
      if (at.k == nextVisits[i] && at.k <= chain.length) {
        chain.riders[i]->visit(at.engine, at.k, at.residue);
        nextVisits[i] = chain.riders[i]->nextVisit(at.k);
        progress.add(chain.riders[i]->takeEffort());
      }
    }
  }

  // The chain goes on from the host's copy, so that the last check covers the way off the device too.
  void takeResult(Position& at) {
    result = at.engine.read(at.residue);
    at.residue = at.engine.load(result);
  }

  Fault check(Position& at) {
    const u64 res64 = at.engine.res64(at.blockStart);
    const Stopwatch checking;
    const Fault fault = recovery.inspect(equationHolds(at, isQuick(at)) && ridersConfirm(at));
    if (fault != Fault::none) {
      saves.dropUnverified();
      return fail(at, fault, res64, checking.seconds());
    }
    recovery.progressed(at.k);
    if (at.k < chain.length) { saves.write(capture(at)); }
    progress.line(chain.tag.empty() ? "OK" : chain.tag, at.k, at.k < chain.length ? res64 : low64(result),
                  recovery.roundOff(), checking.seconds(), recovery.errorNote());
    return Fault::none;
  }

  [[nodiscard]] bool equationHolds(const Position& at, bool ignoreStop) const {
    Engine& engine = at.engine;
    Reg right = duplicate(engine, at.product);
    if (ignoreStop) {
      engine.square(right, at.block);
    } else {
      squareRepeatedly(engine, right, at.block);
    }
    applyCorrection(at, right);
    Reg left = duplicate(engine, at.product);
    multiply(engine, left, at.residue);

    // An error that 64 bits miss still breaks every later check, so only the last one needs them all.
    const u64 res64 = engine.res64(left);
    if (at.k <= chain.length && res64 != 0) { return res64 == engine.res64(right); }
    // A wiped buffer makes both sides zero, and zero would pass for agreement.
    const mpz_class value = engine.read(left);
    return value != 0 && value == engine.read(right);
  }

  // x <- x * base * 3^S. The base is loaded anew: a faulty load must not reach both sides of the check.
  void applyCorrection(const Position& at, Reg& x) const {
    multiply(at.engine, x, constant(at.engine, chain.base));
    if (chain.bits == 0) { return; }
    mpz_class sum;
    for (u64 blockEnd = at.block; blockEnd <= at.k; blockEnd += at.block) {
      mpz_class piece;
      for (u64 bit = 0; bit < at.block; ++bit) {
        if (bitAt(blockEnd - bit)) { mpz_setbit(piece.get_mpz_t(), bit); }
      }
      sum += piece;
    }
    multiply(at.engine, x, smallBasePower(at.engine, 3, sum));
  }

  // Takes snapshots now, for a savefile that is made in the background.
  std::function<Savefile()> capture(const Position& at) {
    Savefile start;
    start.iteration = at.boundary();
    start.block = at.block;
    start.res64 = at.engine.res64(at.blockStart);
    start.seconds = progress.totalSeconds(at.k);
    recovery.record(start);
    const u64 ahead = at.k - at.boundary();
    std::vector<std::function<void(Trailer&)>> additions;
    for (Rider* rider : chain.riders) { additions.push_back(rider->save(at.engine)); }
    if (ahead > 0) {
      additions.emplace_back([ahead, residue = at.engine.snapshot(at.residue)](Trailer& trailer) {
        trailer["ahead"] = toBig(ahead);
        trailer["aheadResidue"] = residue();
      });
    }
    savedAt = at.k;
    progress.saved();
    return [start, additions, product = at.engine.snapshot(at.product)] {
      Savefile file = start;
      file.residue = product();
      for (const auto& add : additions) { add(file.trailer); }
      return file;
    };
  }

  void saveUnverified(const Position& at) {
    if (at.k < chain.length && ridersConfirm(at)) { saves.writeUnverified(capture(at)); }
    progress.saved();
  }

  [[nodiscard]] bool ridersConfirm(const Position& at) const {
    return std::ranges::all_of(chain.riders, [&](Rider* rider) { return rider->confirm(at.engine); });
  }

  Fault fail(const Position& at, Fault fault, u64 res64, double checkSeconds = 0) {
    recovery.failedAt(at.k);
    progress.line("EE", at.k, res64, recovery.roundOff(), checkSeconds);
    return fault;
  }

  [[nodiscard]] bool bitAt(u64 iteration) const {
    return iteration <= chain.length && mpz_tstbit(chain.bits.get_mpz_t(), chain.length - iteration) != 0;
  }

  [[nodiscard]] bool shouldStop(u64 iteration) const {
    return stopRequested() || (stopAt && iteration >= *stopAt) || std::ranges::any_of(chain.riders, &Rider::wantsPause);
  }

  [[nodiscard]] bool isQuick(const Position& at) const {
    return progress.secondsPerIteration(at.k) * static_cast<double>(at.block) < QUICK_BLOCK_SECONDS;
  }

  const Chain& chain;
  const RunSettings& settings;
  Saves& saves;
  Recovery& recovery;
  Progress progress;
  std::optional<u64> inject;
  std::optional<u64> stopAt;    // by -iters
  std::vector<u64> nextVisits;  // for each rider
  u64 savedAt = 0;
  mpz_class result;
};

}  // namespace

mpz_class runChain(const Chain& chain, const RunSettings& settings, Saves& saves, Recovery& recovery) {
  return ChainRun(chain, settings, saves, recovery).run();
}

}  // namespace gpuowl::run
