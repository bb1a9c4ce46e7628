// The polynomial of stage 2, by a product tree. Its roots are the element's powers u and -u, for each offset u.
//
// It is the same in X and 1/X, as is every node of the tree, so a node of degree d takes d + 1 slots.
#pragma once

#include <span>
#include <vector>

#include "factor/stage2/element.h"

namespace gpuowl::factor {

class ProductTree {
 public:
  // With h offsets, which must outlive this, it works in the first 2h slots and leaves f in the first h + 1.
  ProductTree(Engine& device, Slab& slots, Chirp& leafMaker, std::span<const u64> allOffsets)
      : engine(device), slab(slots), leaves(leafMaker), offsets(allOffsets), coefficient(engine.load(0)) {}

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
  Chirp& leaves;
  std::span<const u64> offsets;  // still to come
  std::vector<Node> nodes;       // side by side in the slab, with falling degrees like the bits of a counter
  Reg coefficient;
};

}  // namespace gpuowl::factor
