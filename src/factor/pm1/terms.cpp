#include "factor/pm1/terms.h"

#include <algorithm>
#include <utility>

#include "base/bigint.h"
#include "engine/powers.h"

namespace gpuowl::factor {

namespace {

constexpr u64 WORKING_REGISTERS = 10;
constexpr u64 LONGEST_WALK = 100;  // to the next offset; starting afresh there costs about this many multiplications

mpz_class squared(u64 n) { return toBig(n) * toBig(n); }

// Unlike raise(), runs to its end in spite of a stop, which comes with a last check.
Reg power(Engine& engine, const Reg& x, const mpz_class& exponent) {
  const Prepared factor = engine.prepare(x);
  Reg result = constant(engine, 1);
  for (u64 bit = mpz_sizeinbase(exponent.get_mpz_t(), 2); bit-- > 0;) {
    engine.square(result, 1);
    if (mpz_tstbit(exponent.get_mpz_t(), bit) != 0) { engine.mul(result, factor); }
  }
  return result;
}

}  // namespace

u64 offsetsThatFit(const EngineInfo& info) {
  return std::max(info.spareBytes / info.regBytes, WORKING_REGISTERS + 1) - WORKING_REGISTERS;
}

SquarePowers::SquarePowers(Engine& device, const Reg& x, u64 start, u64 stepSize)
    : engine(device),
      n(start),
      step(stepSize),
      current(power(engine, x, squared(n))),
      ratio(power(engine, x, squared(n + step) - squared(n))),
      growth(engine.prepare(power(engine, x, 2 * squared(step)))) {}

u64 SquarePowers::moveTo(u64 target) {
  const u64 steps = (target - n) / step;
  for (; n < target; n += step) {
    multiply(engine, current, ratio);
    engine.mul(ratio, growth);
  }
  return 2 * steps;
}

TermProduct::TermProduct(Engine& device, const mpz_class& stage1, const mpz_class& soFar, u64 from, u64 to,
                         Layout shape)
    : engine(device),
      x(stage1),
      layout(std::move(shape)),
      reached(from),
      last(to),
      base(engine.load(x)),
      product(engine.load(soFar)) {
  planAhead(from);
}

void TermProduct::advance() {
  if (offsets.size() < layout.offsets.size()) { return addOffset(); }
  if (nextTerm == segment.terms.size()) {
    segment = nextSegment.get();
    nextTerm = 0;
    planAhead(segment.end);
  }
  if (!segment.terms.empty()) { takeCentre(); }
  if (nextTerm == segment.terms.size()) { reached = segment.end; }
}

void TermProduct::addOffset() {
  const u64 offset = layout.offsets[offsets.size()];
  if (!walk || offset - walk->position() > LONGEST_WALK) { walk.emplace(engine, base, offset, 2); }
  multiplied += walk->moveTo(offset);
  offsets.push_back(engine.prepare(walk->value()));
  if (offsets.size() == layout.offsets.size()) { walk.reset(); }
}

void TermProduct::takeCentre() {
  const u64 centre = segment.terms[nextTerm].centre;
  if (!walk) { walk.emplace(engine, base, centre, layout.stride); }
  multiplied += walk->moveTo(centre);
  const Prepared centrePower = engine.prepare(walk->value());
  for (; nextTerm < segment.terms.size() && segment.terms[nextTerm].centre == centre; ++nextTerm) {
    engine.mulDifference(product, centrePower, offsets[segment.terms[nextTerm].offset]);
    ++multiplied;
  }
  // A later centre still serves primes as far back as the largest offset.
  reached = std::max(reached, centre - std::min(centre, layout.offsets.back()));
}

void TermProduct::planAhead(u64 from) {
  if (from < last) { nextSegment = std::async(std::launch::async, planSegment, layout, from, last); }
}

std::optional<mpz_class> TermProduct::check() {
  // Each centre's value came from the one before, so the last vouches for them all.
  Reg actual = walk ? duplicate(engine, walk->value()) : constant(engine, 1);
  mpz_class sum = walk ? squared(walk->position()) : 0;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    engine.mul(actual, offsets[i]);
    sum += squared(layout.offsets[i]);
  }
  const mpz_class expected = engine.read(power(engine, engine.load(x), sum));
  if (expected == 0 || expected != engine.read(actual)) { return {}; }
  return engine.read(product);
}

}  // namespace gpuowl::factor
