// The polynomial of stage 2, by a product tree:
//
//   f(X) = product over the offsets u of (x^2u + 1 - x^u (X + 1/X)) = product of (x^u - X) (x^u X - 1) / X
//
// It is the same in X and 1/X, as is every node of the tree, so a node of degree d takes d + 1 slots.
#pragma once

#include <span>
#include <vector>

#include "engine/slab.h"

namespace gpuowl::factor {

// x^u for rising odd u.
class OddPowers {
 public:
  OddPowers(Engine& device, const Reg& x);
  const Reg& at(u64 u);
  [[nodiscard]] u64 multiplications() const { return position / 2; }

 private:
  Engine& engine;
  Prepared square;
  Reg current;
  u64 position = 1;
};

class ProductTree {
 public:
  // With h offsets, which must outlive this, it works in the first 2h slots and leaves f in the first h + 1.
  ProductTree(Engine& device, Slab& slots, const Reg& x, std::span<const u64> allOffsets);

  [[nodiscard]] bool done() const { return offsets.empty() && nodes.size() == 1; }
  // Adds a leaf or joins two nodes. Returns the multiplications that it took.
  u64 advance();

 private:
  struct Node {
    u32 first;  // slot
    u32 degree;
  };

  u64 addLeaf();
  u64 joinLastTwo();

  Engine& engine;
  Slab& slab;
  std::span<const u64> offsets;  // still to come
  OddPowers powers;
  std::vector<Node> nodes;  // side by side in the slab, with falling degrees like the bits of a counter
};

}  // namespace gpuowl::factor
