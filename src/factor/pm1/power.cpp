#include "factor/pm1/power.h"

#include "base/bigint.h"
#include "engine/powers.h"
#include "factor/stage2/pairing.h"
#include "factor/stage2/polynomial_shape.h"

namespace gpuowl::factor {

namespace {

// x^(n^2), at two multiplications for a step.
class SquarePowers : public Walk {
 public:
  SquarePowers(Engine& device, const Reg& base, u64 start, u64 stepSize)
      : Walk(start, stepSize),
        engine(device),
        x(base),
        current(power(engine, x, bigSquare(start))),
        ratio(power(engine, x, bigSquare(start + stepSize) - bigSquare(start))),
        growth(engine.prepare(power(engine, x, 2 * bigSquare(stepSize)))) {}

  [[nodiscard]] const Reg& numerator() const override { return current; }
  Reg error() override {
    Reg difference = power(engine, x, bigSquare(position()));
    engine.sub(difference, current);
    return difference;
  }

 private:
  void next() override {
    multiply(engine, current, ratio);
    engine.mul(ratio, growth);
  }

  Engine& engine;
  const Reg& x;
  Reg current;
  Reg ratio;        // of the next value to this one
  Prepared growth;  // of the ratio
};

// x^u for rising odd u.
class OddPowers {
 public:
  OddPowers(Engine& device, const Reg& x)
      : engine(device), square(engine.prepare(power(engine, x, 2))), current(duplicate(engine, x)) {}

  const Reg& at(u64 u) {
    for (; position < u; position += 2) { engine.mul(current, square); }
    return current;
  }
  [[nodiscard]] u64 multiplications() const { return position / 2; }

 private:
  Engine& engine;
  Prepared square;
  Reg current;
  u64 position = 1;
};

// A leaf is x^2u + 1 - x^u (X + 1/X) = (x^u - X) (x^u X - 1) / X. A coefficient is scaled by r^(h^2 - j^2), which needs
// no inverse, so value[m] = r^(h^2 + m^2) f(x^mD).
class PowerChirp : public Chirp {
 public:
  PowerChirp(Engine& device, const Reg& base, Slab& slots, const PolynomialShape& sizes)
      : engine(device),
        x(base),
        slab(slots),
        shape(sizes),
        roots(std::in_place, engine, x),
        minusOne(engine.prepare(engine.load(-1))),
        scratch(engine.load(0)) {}

  u64 putLeaf(u64 u, u32 firstSlot) override {
    const u64 before = roots->multiplications();
    engine.mul(scratch, roots->at(u), minusOne);
    slab.put(firstSlot + 1, scratch);
    engine.square(scratch, 1, {.addend = 1});
    slab.put(firstSlot, scratch);
    return roots->multiplications() - before + 2;
  }

  // From j to j - 1 the scale grows by r^(2j - 1). Those factors can only be made in rising order, so they wait in the
  // window.
  u64 scaleCoefficients() override {
    roots.reset();
    minusOne = {};
    growth = engine.prepare(powerOfR(2));
    Reg step = powerOfR(1);
    for (u32 j = 1; j <= shape.degree; ++j) {
      slab.put(shape.degree + j, step);
      engine.mul(step, growth);
    }
    Reg scale = constant(engine, 1);
    for (u32 j = shape.degree; j > 0; --j) {
      engine.mul(scale, slab.factor(shape.degree + j));
      engine.mul(scratch, scale, slab.factor(j - 1));
      slab.put(j - 1, scratch);
    }
    return 3 * u64{shape.degree};
  }

  void startTerms(u64 i) override {
    current = powerOfR(bigSquare(i));
    ratio = powerOfR(toBig(2 * i + 1));
  }
  u64 nextTerm(const Prepared& newest) override {
    engine.mul(current, ratio, newest);
    engine.mul(ratio, growth);
    return 2;
  }
  [[nodiscard]] const Reg& term(u32 /*plane*/) const override { return current; }

  // With X = x^mD, the value is r^((m - h)^2) times the product of (x^u - X) (x^u X - 1).
  Reg valueByDefinition(i64 m) override {
    Reg value = powerOfR(bigSquare(std::abs(m - shape.degree)));
    const Prepared point = engine.prepare(powerOfR(toBig(2 * m))), one = engine.prepare(constant(engine, 1));
    OddPowers powers(engine, x);
    for (const u64 u : nearOffsets(shape.stride)) {
      const Reg& root = powers.at(u);
      engine.mulDifference(value, engine.prepare(root), point);
      engine.mul(scratch, root, point);
      engine.mulDifference(value, engine.prepare(scratch), one);
    }
    return value;
  }

 private:
  Reg powerOfR(const mpz_class& exponent) { return power(engine, x, exponent * toBig(shape.stride / 2)); }

  Engine& engine;
  const Reg& x;
  Slab& slab;
  PolynomialShape shape;
  std::optional<OddPowers> roots;  // until f is made
  Prepared minusOne;               // likewise. A product joins a list of passes, where a difference would end it
  Reg scratch;
  Reg current;
  Reg ratio;        // of the next term to this one
  Prepared growth;  // of that ratio
};

}  // namespace

std::unique_ptr<Walk> PowerElement::walk(u64 start, u64 step) {
  return std::make_unique<SquarePowers>(engine, x, start, step);
}

std::unique_ptr<Chirp> PowerElement::chirp(Slab& slab, const PolynomialShape& shape) {
  return std::make_unique<PowerChirp>(engine, x, slab, shape);
}

}  // namespace gpuowl::factor
