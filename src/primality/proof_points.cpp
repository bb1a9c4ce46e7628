#include "primality/proof_points.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/residue.h"

namespace gpuowl::primality {

namespace fs = std::filesystem;

namespace {

constexpr u64 MAX_WAITING_BYTES = u64{256} << 20;
// Building a proof holds a register for each power, and these besides.
constexpr u64 EXTRA_REGISTERS = 2;
// In units of the squarings between two points: what verifying and certifying a proof cost.
constexpr double VERIFICATION_COST = 3;
// No proof is worth recomputing more of the test than this.
constexpr double MAX_RECOMPUTED_SHARE = 0.25;

u64 residueFileBytes(u64 exponent) { return 4 + residueWordBytes(exponent); }

u64 roomForProof(const run::RunSettings& settings, u64 exponent) {
  const u64 forSavefiles = (settings.savefilesKept + 4) * residueFileBytes(exponent);
  const u64 room = freeBytes(proofResidueFolder(settings, exponent)) + storedProofBytes(settings, exponent);
  return room - std::min(room, forSavefiles);
}

int affordablePower(const run::RunSettings& settings, const Engine& engine) {
  const u64 exponent = engine.exponent();
  const int wanted = wantedProofPower(settings, exponent);
  if (wanted == 0) { return 0; }
  const u64 room = roomForProof(settings, exponent);
  const EngineInfo info = engine.info();
  int power = powerThatFits(exponent, wanted, room);
  if (power < wanted) {
    say("Warning: a proof of power {} needs {} of disk where {} is free; lowering the power", wanted,
        bytesText(proofDiskBytes(exponent, wanted)), bytesText(room));
  }
  const int forDisk = power;
  while (power > 0 && (power + EXTRA_REGISTERS) * info.regBytes > info.spareBytes) { --power; }
  if (power < forDisk) {
    say("Warning: a proof of power {} needs {} of device memory; lowering the power", forDisk,
        bytesText((forDisk + EXTRA_REGISTERS) * info.regBytes));
  }
  return power;
}

}  // namespace

std::vector<u64> proofPoints(u64 exponent, int power) {
  std::vector<u64> points = {0};
  for (int level = power; level > 0; --level) {
    for (std::size_t i = 0, count = points.size(); i < count; ++i) {
      points.push_back(points[i] + proofSpan(exponent, level));
    }
  }
  points.push_back(exponent);
  return points;
}

fs::path proofResidueFolder(const run::RunSettings& settings, u64 exponent) {
  const fs::path& root = settings.tmpDir.empty() ? settings.dir : settings.tmpDir;
  return (root / std::to_string(exponent) / "proof").lexically_normal();
}

int wantedProofPower(const run::RunSettings& settings, u64 exponent) {
  // As in PRPLL: 10 from 60 million, and one more for every factor of 4.
  const int usual = 10 + static_cast<int>(std::floor(std::log2(static_cast<double>(exponent) / 60e6) / 2));
  int power = std::clamp(settings.proofPower.value_or(usual), 0, run::MAX_PROOF_POWER);
  // Rounding up brings two points at most `power` closer, and they must stay apart and before the last iteration.
  while (power > 0 && proofSpan(exponent, power) <= static_cast<u64>(power) + 1) { --power; }
  return power;
}

u64 proofDiskBytes(u64 exponent, int power) {
  return power == 0 ? 0 : ((u64{1} << power) + power) * residueFileBytes(exponent);
}

int powerThatFits(u64 exponent, int wanted, u64 bytes) {
  while (proofDiskBytes(exponent, wanted) > bytes) { --wanted; }
  return wanted;
}

u64 storedProofBytes(const run::RunSettings& settings, u64 exponent) {
  return listFolder(proofResidueFolder(settings, exponent)).size() * residueFileBytes(exponent);
}

ProofResidues::ProofResidues(const run::RunSettings& settings, const Engine& engine, u64 iteration,
                             run::Background& writer)
    : exponent(engine.exponent()),
      folder(proofResidueFolder(settings, exponent)),
      background(writer),
      power(affordablePower(settings, engine)) {
  const int best = bestPower(iteration);
  if (best < power) { say("{} lacks earlier residues for a proof of power {}", exponent, power); }
  power = best;
  points = proofPoints(exponent, power);
  if (power > 0) {
    say("{} proof of power {}, with {} in {}", exponent, power, bytesText(proofDiskBytes(exponent, power)),
        pathText(folder));
  } else {
    say("{} runs without a proof", exponent);
  }
}

ProofResidues::~ProofResidues() { background.wait(); }

u64 ProofResidues::nextVisit(u64 iteration) const {
  const auto next = std::ranges::upper_bound(points, iteration);
  return next < points.end() - 1 ? *next : UINT64_MAX;
}

void ProofResidues::visit(Engine& engine, u64 iteration, const Reg& residue) {
  background.post([this, iteration, snapshot = engine.snapshot(residue)] { write(iteration, snapshot()); });
}

std::function<void(Trailer&)> ProofResidues::save(Engine& /*engine*/) {
  return [this](Trailer&) { writeWaiting(); };
}

int ProofResidues::bestPower(u64 iteration) const {
  int best = 0;
  double leastCost = INFINITY;
  for (int candidate = power; candidate > 0; --candidate) {
    const auto missing = static_cast<double>(std::ranges::count_if(proofPoints(exponent, candidate), [&](u64 k) {
      return k > 0 && k <= iteration && k < exponent && !waiting.contains(k) && !fileSize(folder / std::to_string(k));
    }));
    const double cost = std::ldexp(missing + VERIFICATION_COST, -candidate);
    if (cost < leastCost && std::ldexp(missing, -candidate) <= MAX_RECOMPUTED_SHARE) {
      best = candidate;
      leastCost = cost;
    }
  }
  return best;
}

std::optional<mpz_class> ProofResidues::read(u64 iteration) const {
  if (const auto held = waiting.find(iteration); held != waiting.end()) { return held->second; }
  const fs::path path = folder / std::to_string(iteration);
  try {
    if (!fileSize(path)) { throw InputError("it is missing"); }
    return decodeResidue(readPart(path, 0, residueFileBytes(exponent) + 1), exponent);
  } catch (const InputError& error) {
    say("Warning: proof residue {}: {}", pathText(path), error.what());
  } catch (const FileError& error) { say("Warning: {}", error.what()); }
  return {};
}

void ProofResidues::write(u64 iteration, mpz_class residue) {
  waiting[iteration] = std::move(residue);
  writeWaiting();
  if (waiting.size() * residueFileBytes(exponent) > MAX_WAITING_BYTES) { waiting.erase(iteration); }
}

void ProofResidues::writeWaiting() {
  try {
    for (auto next = waiting.begin(); next != waiting.end(); next = waiting.erase(next)) {
      replaceFile(folder / std::to_string(next->first), encodeResidue(next->second, exponent));
    }
  } catch (const FileError& error) {
    say("Warning: {}; the work goes on, and so do attempts to store it", error.what());
  }
}

}  // namespace gpuowl::primality
