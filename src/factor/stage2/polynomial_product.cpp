#include "factor/stage2/polynomial_product.h"

#include <utility>

#include "factor/stage2/pairing.h"

namespace gpuowl::factor {

namespace {

constexpr i64 STEPS_AT_ONCE = 16;

// Compares two values without moving them to the host: squaring spreads any difference to their low bits.
bool agree(Engine& engine, Reg a, Reg b) {
  engine.square(a, 1);
  engine.square(b, 1);
  return engine.res64(a) == engine.res64(b);
}

}  // namespace

PolynomialProduct::PolynomialProduct(Engine& device, const Stage2Range& range, const PolynomialShape& sizes)
    : Stage2Product(device, range, static_cast<double>(range.to - range.from) / static_cast<double>(sizes.stride)),
      shape(sizes),
      h(shape.degree),
      offsets(nearOffsets(shape.stride)),
      slab(engine.makeSlab(shape.slots())),
      chirp(element.chirp(*slab, shape)),
      tree(std::in_place, engine, *slab, *chirp, offsets),
      firstValue(static_cast<i64>((range.from + shape.stride / 2) / shape.stride)),
      endValue(static_cast<i64>((range.to + shape.stride / 2 - 1) / shape.stride + 1)),
      nextValue(firstValue),
      convolvedEnd(firstValue),
      firstTerm(std::max<i64>(firstValue - h, 0)),
      nextTerm(firstTerm) {}

bool PolynomialProduct::advance() {
  if (tree && !tree->done()) {
    multiplied += tree->advance();
  } else if (tree) {
    tree.reset();
    multiplied += chirp->scaleCoefficients();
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

void PolynomialProduct::addTerms() {
  for (const i64 end = std::min(nextTerm + STEPS_AT_ONCE, endOfBatch() + h); nextTerm < end; ++nextTerm) {
    if (nextTerm == firstTerm) {
      chirp->startTerms(firstTerm);
    } else {
      multiplied += chirp->nextTerm(slab->factor(slotOfTerm(0, nextTerm - 1)));
    }
    for (u32 plane = 0; plane < shape.planes; ++plane) {
      slab->put(slotOfTerm(plane, nextTerm), chirp->term(plane));
      // A low start reaches below term[0], where the terms are the same as above it.
      if (nextTerm <= h - firstValue) { slab->put(slotOfTerm(plane, -nextTerm), chirp->term(plane)); }
    }
  }
}

void PolynomialProduct::convolve() {
  convolvedEnd = endOfBatch();
  const auto values = static_cast<u32>(convolvedEnd - nextValue);
  for (u32 plane = 0; plane < shape.planes; ++plane) {
    slab->convolve(termSlots(plane, nextValue - h, values), Slots::mirrored(plane * shape.planeSlots(), shape.degree),
                   termSlots(plane, nextValue - h, values + 2 * shape.degree), 2 * shape.degree);
  }
}

void PolynomialProduct::takeValues() {
  Reg value = newestValue ? std::move(*newestValue) : engine.load(0);  // clearing one would end a list of passes
  Reg second = shape.planes > 1 ? engine.load(0) : Reg();
  for (const i64 end = std::min(nextValue + STEPS_AT_ONCE, convolvedEnd); nextValue < end; ++nextValue) {
    slab->take(value, slotOfTerm(0, nextValue - h));
    if (shape.planes > 1) {
      slab->take(second, slotOfTerm(1, nextValue - h));
      engine.sub(value, second);
    }
    multiplied += shape.planes;
    include(value);
  }
  newestValue = std::move(value);
  reached = std::min(last, static_cast<u64>(nextValue) * shape.stride - shape.stride / 2);
}

// The newest value depends on every coefficient, and on a term that was computed from all earlier terms.
bool PolynomialProduct::valuesAreRight(Thoroughness /*depth*/) {
  if (newestValue) { compareNewestValue(); }
  return samplesAgreed;
}

void PolynomialProduct::compareNewestValue() {
  samplesAgreed &= agree(engine, chirp->valueByDefinition(nextValue - 1), *std::exchange(newestValue, std::nullopt));
  multiplied += sampleCost(shape);
  nextSample = multiplied + SAMPLE_SPACING * sampleCost(shape);
}

Slots PolynomialProduct::termSlots(u32 plane, i64 first, u32 count) const {
  return {plane * shape.planeSlots() + shape.degree + 1, static_cast<i32>((first - (firstValue - h)) % shape.window),
          shape.window, count};
}

i64 PolynomialProduct::endOfBatch() const { return std::min(endValue, nextValue + shape.valuesPerConvolution()); }

}  // namespace gpuowl::factor
