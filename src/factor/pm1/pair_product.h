// P-1 stage 2 by prime pairing: the terms that factor/pm1/pairing.h picks, at one multiplication each.
#pragma once

#include <future>
#include <optional>
#include <vector>

#include "factor/pm1/pairing.h"
#include "factor/pm1/stage2_product.h"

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

class PairProduct : public Stage2Product {
 public:
  PairProduct(Engine& device, const Stage2Range& range, Pairing shape);

  // One offset of the set-up, or the terms of one centre.
  bool advance() override;

 private:
  bool powersAreRight() override;

  void addOffset();
  void takeCentre();
  void planAhead(u64 from);

  Pairing pairing;
  std::vector<Prepared> offsets;
  std::optional<SquarePowers> walk;  // along the offsets, and then along the centres
  Segment segment;
  std::size_t nextTerm = 0;
  std::future<Segment> nextSegment;  // planned while the device works
};

}  // namespace gpuowl::factor
