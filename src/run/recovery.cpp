#include "run/recovery.h"

#include "base/bigint.h"
#include "base/errors.h"
#include "base/log.h"
#include "engine/powers.h"

namespace gpuowl::run {

namespace {

constexpr int STRIKES_TO_RETREAT = 2;
constexpr int STRIKES_TO_GIVE_UP = 5;  // on the last rung
constexpr u64 MAX_RETREATS = 16;       // against a nonsensical savefile

void announce(const Engine& engine) {
  const EngineInfo info = engine.info();
  if (info.words == 0) {
    say("{} FFT: none, {} on the CPU", engine.exponent(), info.type);
    return;
  }
  const auto words = static_cast<double>(info.words);
  const bool mega = info.words >= 1 << 20;
  say("{} FFT: {:.10g}{} {} {} ({:.2f} bpw)", engine.exponent(), words / (mega ? 1 << 20 : 1 << 10), mega ? 'M' : 'K',
      info.type, info.plan, static_cast<double>(engine.exponent()) / words);
}

// The high bit lets res64 tell the value's sign without reading all of it.
bool givesKnownAnswer(Engine& engine) {
  const u64 p = engine.exponent();
  Reg x = constant(engine, 3);
  engine.square(x, 4);
  engine.square(x, 1, {.addend = 1, .shift = (p - 3) / 2});
  const mpz_class highBit = p < 128 ? mpz_class(1) << (p - 3) : mpz_class(0);
  return engine.res64(x) == low64(reduce(toBig(1'853'020'188'851'841) + highBit, p));  // 3^32
}

}  // namespace

void Recovery::persist(const std::function<Fault(Engine&)>& attempt) {
  for (;;) {
    std::string cause;
    try {
      const Fault fault = attempt(engine());
      if (fault == Fault::none) { return progressed(); }
      cause = count(fault);
    } catch (const DeviceError& error) {
      cause = error.what();
      ++planStrikes;
      current.reset();
    }
    descend(cause);
  }
}

std::string Recovery::count(Fault fault) {
  if (fault == Fault::roundOff) {
    ++counts.roundOff;
    ++planStrikes;
    return lastHealth.stalled ? "the fused carry stalled"
                              : fmt::format("round-off {:.3f} is too high", lastHealth.roundOff);
  }
  ++(fault == Fault::jacobi ? counts.jacobi : counts.gerbicz);
  return fault == Fault::jacobi ? "the Jacobi check failed" : "a check failed";
}

void Recovery::descend(const std::string& cause) {
  if (std::max(++strikes, planStrikes) >= STRIKES_TO_RETREAT && retreat()) {
    say("Warning: {}; going on from the last good state with a safer plan", cause);
  } else if (strikes < STRIKES_TO_GIVE_UP) {
    say("Warning: {}; going on from the last good state", cause);
  } else {
    throw DeviceError(fmt::format("{}, {} times in a row on the safest plan; the savefiles are kept", cause, strikes));
  }
}

bool Recovery::retreat() {
  current.reset();
  if (!source.retreat()) { return false; }
  ++retreats;
  strikes = planStrikes = 0;
  return true;
}

void Recovery::progressed(u64 iteration) {
  if (iteration >= faultIteration) {
    strikes = 0;
    faultIteration = 0;
  }
}

Fault Recovery::inspect(bool checkPassed) {
  const bool answers = givesKnownAnswer(engine());
  lastHealth = engine().takeHealth();
  if (!lastHealth.trusted()) { return Fault::roundOff; }
  return answers && checkPassed ? Fault::none : Fault::check;
}

Engine& Recovery::engine() {
  if (!current) {
    current = source.open();
    announce(*current);
  }
  return *current;
}

std::string Recovery::errorNote() const { return counts.total() > 0 ? fmt::format("errors {}", counts.total()) : ""; }

void Recovery::record(Savefile& file) const {
  file.errors = counts.gerbicz;
  file.trailer["checkErrors"] = toBig(counts.gerbicz);
  file.trailer["jacobiErrors"] = toBig(counts.jacobi);
  file.trailer["roundOffErrors"] = toBig(counts.roundOff);
  file.trailer["retreats"] = toBig(retreats);
}

void Recovery::restore(const Savefile& file) {
  counts.gerbicz = std::max({counts.gerbicz, file.errors, fieldOf(file.trailer, "checkErrors")});
  counts.jacobi = std::max(counts.jacobi, fieldOf(file.trailer, "jacobiErrors"));
  counts.roundOff = std::max(counts.roundOff, fieldOf(file.trailer, "roundOffErrors"));
  while (retreats < std::min(fieldOf(file.trailer, "retreats"), MAX_RETREATS) && retreat()) {
    say("{} keeps to the safer plan that earlier errors called for", file.exponent);
  }
}

void Recovery::describe(Result& result) {
  const EngineInfo info = engine().info();
  result.errors = counts;
  result.fftType = info.type;
  result.fftLength = info.words;
}

}  // namespace gpuowl::run
