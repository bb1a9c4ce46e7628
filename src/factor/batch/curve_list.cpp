#include "factor/batch/curve_list.h"

#include <random>

#include "base/log.h"
#include "factor/batch/files.h"
#include "factor/divisor.h"
#include "factor/export.h"
#include "formats/resume_line.h"
#include "run/factors.h"

namespace gpuowl::factor {

namespace {

// Far apart from other users', and exact in a reader of JSON that has only doubles.
u64 randomSigma() {
  std::random_device device;
  return std::uniform_int_distribution<u64>(u64{1} << 32, u64{1} << 52)(device);
}

}  // namespace

CurveList::CurveList(Task line, const run::RunSettings& runSettings)
    : task(std::move(line)), settings(runSettings), saves(settings, batchSaveId(task)) {}

const Savefile* CurveList::resume() {
  while (const Savefile* file = saves.latest()) {
    try {
      state = toBatchState(*file);
      return file;
    } catch (const InputError& error) { saves.reject(error.what()); }
  }
  return nullptr;
}

void CurveList::start(u64 b2) {
  state.b1 = b1Of(task);
  state.b2 = std::max(b2, state.b1);
  state.firstSigma = task.sigma != 0 ? task.sigma : randomSigma();
}

std::size_t CurveList::finishedOpen() const {
  const auto isFinished = [&](const CurveState& curve) { return curve.covered >= state.b2; };
  return std::ranges::find_if_not(state.open, isFinished) - state.open.begin();
}

std::span<CurveState> CurveList::batch(u64 most) {
  const std::size_t first = finishedOpen();
  if (const u64 begun = finishedCurves(); first == state.open.size()) {
    for (u64 index = begun; index < std::min(begun + most, curves()); ++index) {
      if (task.handover.lines.empty()) {
        state.open.push_back({methodOf(task).seed(task, state.firstSigma, index)});
      } else {
        const ResumeLine line = readResumeLine(task, index);
        endStage1(state.open.emplace_back(CurveState{line.seed, 0, 0, task.modulus.reduce(line.x), 1}));
      }
    }
  }
  const std::span rest = std::span(state.open).subspan(first);
  std::size_t count = 0;
  while (count < std::min<u64>(most, rest.size()) && rest[count].bitsDone == rest[0].bitsDone &&
         rest[count].covered == rest[0].covered) {
    ++count;
  }
  return rest.first(count);
}

void CurveList::endStage1(CurveState& curve) const {
  curve.covered = state.b1;
  curve.nextX = curve.nextZ = 0;
  curve.product = methodOf(task).stage1Multiple(task.modulus, curve);
}

void CurveList::save() {
  Savefile file = stamp;
  file.trailer.merge(toSavefile(state).trailer);
  saves.write([file = std::move(file)]() mutable { return std::move(file); });
}

// The line may have gained one of them as a known factor since.
Task CurveList::withFinds() const {
  Task known = task;
  known.b1 = state.b1;
  for (const Find& find : state.finds) {
    for (const mpz_class& factor : find.factors) {
      if (const mpz_class rest = factor / ::gcd(factor, known.knownProduct()); rest != 1) {
        known.knownFactors.push_back(rest);
      }
    }
  }
  return known;
}

void CurveList::startGcd() {
  if (harvesting.valid() || finishedOpen() == 0) { return; }
  curvesInGcd = finishedOpen();
  std::vector<CurveState> finished(state.open.begin(), state.open.begin() + static_cast<std::ptrdiff_t>(curvesInGcd));
  harvesting = run::detach([known = withFinds(), finished = std::move(finished),
                            exports = !settings.exportFile.empty()] { return harvest(known, finished, exports); });
}

void CurveList::settle(Harvest harvest) {
  for (Find& find : harvest.finds) {
    find.curve += state.settled;
    const std::string how = task.kind == TaskKind::ecm ? fmt::format("ECM in stage {} of curve {}, sigma={}",
                                                                     find.stage, find.curve, find.sigma)
                                                       : fmt::format("P+1 in stage {}", find.stage);
    for (const mpz_class& factor : find.factors) { run::sayFactor(task.modulus, factor, how); }
  }
  if (!harvest.resumeLines.empty()) {
    saves.background().wait();  // a restart can then repeat no lines but these
    exportLines(harvest.resumeLines, batchSaveId(task), settings);
  }
  state.lastSettled = state.open[harvest.curves - 1];
  std::ranges::move(harvest.finds, std::back_inserter(state.finds));
  state.open.erase(state.open.begin(), state.open.begin() + static_cast<std::ptrdiff_t>(harvest.curves));
  state.settled += harvest.curves;
  save();
}

// PrimeNet closes an assignment at its first factor, as Prime95 does.
bool CurveList::endsAtItsFinds() const {
  return !task.aid.empty() || settings.afterFactor != run::AfterFactor::goOn ||
         (task.modulus.exponent <= LARGEST_SMOOTH_EXPONENT &&
          isUnsplittable(task.modulus.value() / withFinds().knownProduct()));
}

std::optional<Result> CurveList::nextResult(Result blank) const {
  Result result = std::move(blank);
  result.kind = task.kind;
  result.b1 = state.b1;
  result.b2 = state.b2;
  u64 counted = 0;
  for (const Find& find : state.finds) {
    if (!isFindReported(task, find.sigma, settings)) {
      result.curves = find.curve - counted;
      result.curvesLeft = (endsAtItsFinds() ? state.finds.back().curve : curves()) - find.curve;
      result.factors = find.factors;
      result.stage = find.stage;
      result.seed = find;
      return result;
    }
    counted = find.curve;
  }
  result.curves = state.settled - counted;
  result.seed = state.lastSettled;
  return state.settled < curves() ? std::nullopt : std::optional(result);
}

}  // namespace gpuowl::factor
