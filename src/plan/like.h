// The families of cards that we know, and planning as if the device were one of them.
#pragma once

#include <span>
#include <string_view>

#include "plan/hardware.h"

namespace gpuowl::plan {

struct Family {
  std::string_view architecture;  // as its compiler names it: sm_89, gfx906
  std::string_view like;          // its name in -use LIKE; empty when it has none
  Hardware hardware;
};

// Each vendor's oldest first.
std::span<const Family> families();

// The family itself, or else the newest older one, or else the oldest: within its tier, if that has any, and otherwise
// among all of its vendor's. Null for another vendor's.
const Family* nearestFamily(std::string_view architecture);

// In any letter case. Throws InputError, which lists the names.
const Family& familyLike(std::string_view name);

// 89 for sm_89, 9 for gfx90a, 11 for gfx1100, and 0 for anything else.
u32 tierOf(std::string_view architecture);

// The real device's units and memory, with the family's limits on each unit. It gains nothing that it lacks.
Hardware imitating(const Hardware& real, const Family& family);

}  // namespace gpuowl::plan
