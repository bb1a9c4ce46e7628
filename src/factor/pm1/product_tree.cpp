#include "factor/pm1/product_tree.h"

#include "engine/powers.h"

namespace gpuowl::factor {

OddPowers::OddPowers(Engine& device, const Reg& x)
    : engine(device), square(engine.prepare(power(engine, x, 2))), current(duplicate(engine, x)) {}

const Reg& OddPowers::at(u64 u) {
  for (; position < u; position += 2) { engine.mul(current, square); }
  return current;
}

ProductTree::ProductTree(Engine& device, Slab& slots, const Reg& x, std::span<const u64> allOffsets)
    : engine(device), slab(slots), offsets(allOffsets), powers(engine, x) {}

u64 ProductTree::advance() {
  const bool twoAlike = nodes.size() >= 2 && nodes.back().degree == nodes[nodes.size() - 2].degree;
  return twoAlike || offsets.empty() ? joinLastTwo() : addLeaf();
}

u64 ProductTree::addLeaf() {
  const u32 first = nodes.empty() ? 0 : nodes.back().first + nodes.back().degree + 1;
  const u64 before = powers.multiplications();
  const Reg& root = powers.at(offsets.front());
  Reg constantTerm = duplicate(engine, root), outerTerm = engine.load(0);
  engine.square(constantTerm, 1, {.addend = 1});
  engine.sub(outerTerm, root);
  slab.put(first, constantTerm);
  slab.put(first + 1, outerTerm);
  nodes.push_back({first, 1});
  offsets = offsets.subspan(1);
  return powers.multiplications() - before + 2;
}

u64 ProductTree::joinLastTwo() {
  const Node right = nodes.back();
  nodes.pop_back();
  const Node left = nodes.back();
  const u32 degree = left.degree + right.degree;
  nodes.back().degree = degree;

  const Slots upperHalf = Slots::row(left.first, degree + 1);
  slab.convolve(upperHalf, Slots::mirrored(left.first, left.degree), Slots::mirrored(right.first, right.degree),
                degree);
  Reg coefficient = engine.load(0);
  for (u32 j = 0; j <= degree; ++j) {
    slab.take(coefficient, upperHalf[j]);
    slab.put(upperHalf[j], coefficient);
  }
  return degree + 1;
}

}  // namespace gpuowl::factor
