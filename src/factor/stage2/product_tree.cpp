#include "factor/stage2/product_tree.h"

namespace gpuowl::factor {

u64 ProductTree::advance() {
  const bool twoAlike = nodes.size() >= 2 && nodes.back().degree == nodes[nodes.size() - 2].degree;
  return twoAlike || offsets.empty() ? joinLastTwo() : addLeaf();
}

u64 ProductTree::addLeaf() {
  const u32 first = nodes.empty() ? 0 : nodes.back().first + nodes.back().degree + 1;
  const u64 multiplications = leaves.putLeaf(offsets.front(), first);
  nodes.push_back({first, 1});
  offsets = offsets.subspan(1);
  return multiplications;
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
  for (u32 j = 0; j <= degree; ++j) {
    slab.take(coefficient, upperHalf[j]);
    slab.put(upperHalf[j], coefficient);
  }
  return degree + 1;
}

}  // namespace gpuowl::factor
