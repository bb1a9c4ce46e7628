#include "factor/pm1/polynomial_product.h"

#include <utility>

#include "base/bigint.h"
#include "engine/powers.h"
#include "factor/pm1/pairing.h"

namespace gpuowl::factor {

namespace {

constexpr i64 STEPS_AT_ONCE = 16;

mpz_class squared(i64 n) { return toBig(std::abs(n)) * toBig(std::abs(n)); }

}  // namespace

PolynomialProduct::PolynomialProduct(Engine& device, const Stage2Range& range, const PolynomialShape& sizes)
    : Stage2Product(device, range, static_cast<double>(range.to - range.from) / static_cast<double>(sizes.stride)),
      shape(sizes),
      h(shape.degree),
      offsets(nearOffsets(shape.stride)),
      slab(engine.makeSlab(shape.slots())),
      tree(std::in_place, engine, *slab, base, offsets),
      firstValue(static_cast<i64>((range.from + shape.stride / 2) / shape.stride)),
      endValue(static_cast<i64>((range.to + shape.stride / 2 - 1) / shape.stride + 1)),
      nextValue(firstValue),
      convolvedEnd(firstValue),
      nextTerm(std::max<i64>(firstValue - h, 0)) {}

bool PolynomialProduct::advance() {
  if (tree && !tree->done()) {
    multiplied += tree->advance();
  } else if (tree) {
    tree.reset();
    scaleCoefficients();
  } else if (nextValue < convolvedEnd) {
    takeValues();
    if (multiplied >= nextSample) { compareNewestValue(); }
  } else if (nextTerm < endOfBatch() + h) {
    addTerms();
  } else {
    convolve();
  }
  return samplesAgreed;
}

// From j to j - 1 the scale r^(h^2 - j^2) grows by r^(2j - 1). Those factors can only be made in rising order, so they
// wait in the window.
void PolynomialProduct::scaleCoefficients() {
  growth = engine.prepare(powerOfR(2));
  Reg step = powerOfR(1);
  for (u32 j = 1; j <= shape.degree; ++j) {
    slab->put(shape.degree + j, step);
    engine.mul(step, growth);
  }
  Reg scale = constant(engine, 1), scaled = engine.load(0);
  for (u32 j = shape.degree; j > 0; --j) {
    engine.mul(scale, slab->factor(shape.degree + j));
    engine.mul(scaled, scale, slab->factor(j - 1));
    slab->put(j - 1, scaled);
  }
  multiplied += 3 * u64{shape.degree};
}

void PolynomialProduct::addTerms() {
  Reg term = ratio ? engine.load(0) : powerOfR(squared(nextTerm));
  for (const i64 end = std::min(nextTerm + STEPS_AT_ONCE, endOfBatch() + h); nextTerm < end; ++nextTerm) {
    if (ratio) {
      engine.mul(term, *ratio, slab->factor(slotOfTerm(nextTerm - 1)));
      engine.mul(*ratio, growth);
      multiplied += 2;
    } else {
      ratio = powerOfR(toBig(2 * nextTerm + 1));
    }
    slab->put(slotOfTerm(nextTerm), term);
    // A low start reaches below term[0], where the terms are the same as above it.
    if (nextTerm <= h - firstValue) { slab->put(slotOfTerm(-nextTerm), term); }
  }
}

void PolynomialProduct::convolve() {
  convolvedEnd = endOfBatch();
  const auto values = static_cast<u32>(convolvedEnd - nextValue);
  slab->convolve(termSlots(nextValue - h, values), Slots::mirrored(0, shape.degree),
                 termSlots(nextValue - h, values + 2 * shape.degree), 2 * shape.degree);
}

void PolynomialProduct::takeValues() {
  Reg value = engine.load(0);
  for (const i64 end = std::min(nextValue + STEPS_AT_ONCE, convolvedEnd); nextValue < end; ++nextValue) {
    slab->take(value, slotOfTerm(nextValue - h));
    ++multiplied;
    include(value);
  }
  newestValue = std::move(value);
  reached = std::min(last, static_cast<u64>(nextValue) * shape.stride - shape.stride / 2);
}

// The newest value depends on every coefficient, and on a term that was computed from all earlier terms.
bool PolynomialProduct::powersAreRight() {
  if (newestValue) { compareNewestValue(); }
  return samplesAgreed;
}

void PolynomialProduct::compareNewestValue() {
  samplesAgreed &= agree(engine, valueByDefinition(nextValue - 1), *std::exchange(newestValue, std::nullopt));
  multiplied += sampleCost(shape);
  nextSample = multiplied + SAMPLE_SPACING * sampleCost(shape);
}

// With X = x^mD, the value is r^((m - h)^2) times the product of (x^u - X) (x^u X - 1).
Reg PolynomialProduct::valueByDefinition(i64 m) {
  Reg value = powerOfR(squared(m - h));
  const Prepared point = engine.prepare(powerOfR(toBig(2 * m))), one = engine.prepare(constant(engine, 1));
  OddPowers powers(engine, base);
  for (const u64 u : offsets) {
    Reg root = duplicate(engine, powers.at(u));
    engine.mulDifference(value, engine.prepare(root), point);
    engine.mul(root, point);
    engine.mulDifference(value, engine.prepare(root), one);
  }
  return value;
}

Reg PolynomialProduct::powerOfR(const mpz_class& exponent) {
  return power(engine, base, exponent * toBig(shape.stride / 2));
}

Slots PolynomialProduct::termSlots(i64 first, u32 count) const {
  return {shape.degree + 1, static_cast<i32>((first - (firstValue - h)) % shape.window), shape.window, count};
}

i64 PolynomialProduct::endOfBatch() const { return std::min(endValue, nextValue + shape.valuesPerConvolution()); }

}  // namespace gpuowl::factor
