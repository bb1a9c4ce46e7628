#include "formats/pm1_state.h"

#include <array>
#include <utility>

#include "base/bigint.h"
#include "base/errors.h"

namespace gpuowl::inline formats {

namespace {

constexpr std::array<std::pair<const char*, u64 Pm1State::*>, 6> NUMBERS{{{"givenB1", &Pm1State::givenB1},
                                                                          {"givenB2", &Pm1State::givenB2},
                                                                          {"goalB1", &Pm1State::goalB1},
                                                                          {"goalB2", &Pm1State::goalB2},
                                                                          {"B1", &Pm1State::b1},
                                                                          {"stage2From", &Pm1State::stage2From}}};

}  // namespace

Savefile toSavefile(const Pm1State& state) {
  Savefile file;
  file.iteration = state.covered;
  file.residue = state.product;
  file.res64 = low64(state.product);
  file.trailer = {{"shared", state.shared ? 1 : 0}, {"stage1", state.stage1}};
  for (const auto& [name, member] : NUMBERS) { file.trailer[name] = toBig(state.*member); }
  return file;
}

Pm1State toPm1State(const Savefile& file) {
  const auto stage1 = file.trailer.find("stage1");
  if (stage1 == file.trailer.end()) { throw InputError("it holds no stage 1"); }
  Pm1State state{.shared = fieldOf(file.trailer, "shared") != 0,
                 .stage1 = stage1->second,
                 .covered = file.iteration,
                 .product = file.residue};
  for (const auto& [name, member] : NUMBERS) { state.*member = fieldOf(file.trailer, name); }
  if (state.goalB1 == 0 || state.goalB1 > MAX_B1 || state.b1 > state.goalB1 || state.goalB2 < state.goalB1 ||
      state.goalB2 > MAX_B2 || state.stage2From < state.b1 || state.covered < state.stage2From ||
      state.covered > MAX_B2) {
    throw InputError("its bounds contradict each other");
  }
  return state;
}

}  // namespace gpuowl::inline formats
