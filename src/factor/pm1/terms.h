// The arithmetic of P-1 stage 2: multiplies the terms of factor/pairing.h into a product that a factor will divide.
#pragma once

#include <future>
#include <optional>
#include <vector>

#include "engine/engine.h"
#include "factor/pm1/pairing.h"

namespace gpuowl::factor {

// How many offsets fit beside the registers that stage 2 works in.
u64 offsetsThatFit(const EngineInfo& info);

// x^(n^2) for n = start, start + step ..., at two multiplications each.
class SquarePowers {
 public:
  SquarePowers(Engine& device, const Reg& x, u64 start, u64 stepSize);

  [[nodiscard]] u64 position() const { return n; }
  [[nodiscard]] const Reg& value() const { return current; }
  // Returns the multiplications that it took.
  u64 moveTo(u64 target);

 private:
  Engine& engine;
  u64 n;
  u64 step;
  Reg current;
  Reg ratio;        // of the next value to this one
  Prepared growth;  // of the ratio
};

class TermProduct {
 public:
  // Takes the primes in (from, to] into the product `soFar`. `stage1` must outlive this.
  TermProduct(Engine& device, const mpz_class& stage1, const mpz_class& soFar, u64 from, u64 to, Layout shape);

  // Every prime up to here is in the product, so a run with any other layout can go on from here.
  [[nodiscard]] u64 covered() const { return reached; }
  [[nodiscard]] u64 multiplications() const { return multiplied; }
  [[nodiscard]] u64 res64() const { return engine.res64(product); }

  // One offset of the set-up, or the terms of one centre.
  void advance();
  // The product, if the centre and every offset hold their right values. No cheap check covers the product itself.
  std::optional<mpz_class> check();

 private:
  void addOffset();
  void takeCentre();
  void planAhead(u64 from);

  Engine& engine;
  const mpz_class& x;
  Layout layout;
  u64 reached;
  u64 last;
  u64 multiplied = 0;
  Reg base;  // x
  Reg product;
  std::vector<Prepared> offsets;
  std::optional<SquarePowers> walk;  // along the offsets, and then along the centres
  Segment segment;
  std::size_t nextTerm = 0;
  std::future<Segment> nextSegment;  // planned while the device works
};

}  // namespace gpuowl::factor
