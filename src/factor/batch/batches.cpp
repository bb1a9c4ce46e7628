#include "factor/batch/batches.h"

#include <numbers>

#include "base/log.h"
#include "engine/powers.h"
#include "factor/batch/curve_list.h"
#include "factor/batch/files.h"
#include "factor/stage2/resources.h"
#include "factor/stage2/stage2.h"

namespace gpuowl::factor {

using run::End;
using run::Fault;

namespace {

constexpr double BATCH_LINE_SECONDS = 60;
constexpr u64 MOST_LANES_ASKED = 1 << 20;

// A full disk has had its warning, and must not hold back a result.
Result announcedAndSaved(const Task& task, CurveList& list, Result result) {
  try {
    list.flush();
  } catch (const FileError&) {}
  if (result.factors.empty()) {
    say("{} gave no factor to {} with B1={}, B2={}{}", task.modulus.formula(), kindName(task.kind), result.b1,
        result.b2, onCurves(task.kind, result.curves));
  }
  return result;
}

// As a Job it is the stage 1 of a batch. Its steps are multiplications, and its positions are parts of a curve.
class BatchRun : private run::Job, private Stage2Client {
 public:
  BatchRun(const Task& toRun, const run::RunSettings& runSettings, run::Recovery& taskRecovery)
      : task(toRun), settings(runSettings), recovery(taskRecovery) {
    inject = settings.inject;
  }

  run::Outcome run() try {
    prepare();
    for (;;) {
      if (std::optional<Result> result = list->nextResult(blankResult())) {
        return {announcedAndSaved(task, *list, std::move(*result))};
      }
      list->startGcd();
      const bool isDeviceDone = list->finishedCurves() == list->curves();
      if (isDeviceDone && !run::isReady(list->gcd(), run::POLL_INTERVAL)) { return {{}, finishOnHost()}; }
      if (isDeviceDone) {
        list->settle(list->gcd().get());
      } else if (runNextStage() == End::limitReached) {
        return {};
      }
    }
  } catch (const Stopped&) {
    list->flush();
    throw;
  }

 private:
  void prepare() {
    const Savefile* saved = list->resume();
    const double earlierSeconds = saved != nullptr ? saved->seconds : 0;
    const u64 left = saved != nullptr ? list->curves() - list->finishedCurves() : curvesOf(task);
    // With none left, the results that are still due name the first batch's plan, whose kernels are in the cache.
    batchNeeds.lanes = static_cast<u32>(std::min(left != 0 ? left : list->curves(), MOST_LANES_ASKED));
    if (method.traits.planes == 0) { stage2Needs = batchNeeds; }

    const u64 b1 = b1Of(task), b2 = saved != nullptr ? list->bounds().b2 : task.b2;
    bits = static_cast<u64>(static_cast<double>(b1) * std::numbers::log2e);
    const auto stage1Cost = static_cast<double>(bits * method.multiplicationsPerBit);
    Stage2Resources resources;
    const auto stage2Cost = [&](u64 to) {
      return to <= b1 ? 0 : Stage2Choice(b1, to, resources, settings.stage2).multiplications();
    };
    recovery.require(b2 == 0 || b2 > b1 ? stage2Needs : batchNeeds);
    if (saved != nullptr) { recovery.restore(*saved); }  // now its retreats are those of the plan that runs
    resources = measureResources(method.traits, b1, b2 == 0 ? 100 * b1 : b1 + 1, settings.stage2, recovery);
    if (saved == nullptr) { list->start(b2 != 0 ? b2 : mostProductiveB2(b1, stage1Cost, stage2Cost)); }
    stage1Share = task.handover.lines.empty() ? stage1Cost / (stage1Cost + stage2Cost(list->bounds().b2)) : 0;

    const run::Course course{.label = std::string(kindName(task.kind)),
                             .goal = list->curves() * POSITIONS_PER_CURVE,
                             .unit = task.kind == TaskKind::ecm ? "curve" : "run",
                             .lineSeconds = BATCH_LINE_SECONDS,
                             .positionsPerUnit = POSITIONS_PER_CURVE};
    pacer.emplace(course, settings, recovery);
    secondsBefore = earlierSeconds - pacer->meter().now();
    if (saved == nullptr || list->finishedCurves() < list->curves()) { announce(); }
    restamp();
  }

  void announce() const {
    const Bounds bounds = list->bounds();
    const auto digitsFor = [&](double share) {
      int digits = 1;
      const auto curves = static_cast<double>(list->curves());
      while (1 - std::pow(1 - method.chance(task.modulus, (digits + 0.5) * std::log2(10.0), bounds), curves) >= share) {
        ++digits;
      }
      return digits;
    };
    say("{} {} with B1={}, B2={}{}: likely to find a factor of up to {} digits, and one in ten of {} digits",
        task.modulus, kindName(task.kind), bounds.b1, bounds.b2, onCurves(task.kind, list->curves()), digitsFor(0.5),
        digitsFor(0.1));
  }

  // A GCD that takes longer than a batch holds the next one up, so that finished curves do not pile up.
  End runNextStage() {
    if (list->isBehind()) {
      list->settle(recovery.await(list->gcd()));
      return End::finished;
    }
    const bool isInStage1 =
        list->unfinished().empty() ? task.handover.lines.empty() : list->unfinished()[0].covered == 0;
    recovery.require(isInStage1 ? batchNeeds : stage2Needs);
    if (isInStage1) {
      if (multiplier == 0) {
        auto computed = run::detach(
            [make = method.multiplier, modulus = task.modulus, b1 = b1Of(task)] { return make(modulus, b1); });
        multiplier = recovery.await(computed);
        bits = mpz_sizeinbase(multiplier.get_mpz_t(), 2);
      }
      calledOff = false;
      stageStartSeconds = pacer->meter().now();
      return pacer->run(*this);
    }
    const u64 from = list->batch(recovery.info().lanes).front().covered, to = list->bounds().b2;
    if (from >= to) { return End::finished; }
    return runStage2({method.traits, "S2", from, to, stage2Needs}, *this, *pacer, settings, recovery);
  }

  std::future<Result> finishOnHost() {
    return std::async(std::launch::async, withThisLog([line = task, kept = list, blank = blankResult()] {
                        for (;;) {
                          try {
                            kept->startGcd();
                            kept->settle(run::await(std::move(kept->gcd())));
                          } catch (const Stopped&) {
                            kept->flush();
                            say("{} stopped and saved at the end of {}; the next run repeats the GCD", line.modulus,
                                kindName(line.kind));
                            throw;
                          }
                          if (auto result = kept->nextResult(blank)) {
                            return announcedAndSaved(line, *kept, std::move(*result));
                          }
                        }
                      }));
  }

  Result blankResult() {
    Result result;
    recovery.describe(result);
    return result;
  }

  // ---- Both stages

  std::span<CurveState> takeBatch(Engine& engine) {
    const std::span<CurveState> batch = list->batch(engine.info().lanes);
    batchSize = batch.size();
    batchPosition = list->finishedCurves() * POSITIONS_PER_CURVE;
    for (const CurveState& waiting : list->unfinished().subspan(batchSize)) {
      batchPosition += positionsFor(shareOf(waiting));
    }
    return batch;
  }

  static u64 positionsFor(double curves) { return static_cast<u64>(curves * POSITIONS_PER_CURVE); }

  // Of the time that a curve takes.
  [[nodiscard]] double shareOf(u64 bitsDone, u64 covered) const {
    const auto [b1, b2] = list->bounds();
    if (covered == 0) {
      return stage1Share * static_cast<double>(std::min(bitsDone, bits)) / static_cast<double>(bits);
    }
    return covered >= b2
               ? 1
               : std::lerp(stage1Share, 1.0, static_cast<double>(covered - b1) / static_cast<double>(b2 - b1));
  }
  [[nodiscard]] double shareOf(const CurveState& curve) const { return shareOf(curve.bitsDone, curve.covered); }

  void restamp() {
    Savefile file;
    file.iteration = list->finishedCurves() * POSITIONS_PER_CURVE;
    for (const CurveState& curve : list->unfinished()) { file.iteration += positionsFor(shareOf(curve)); }
    file.goal = list->curves() * POSITIONS_PER_CURVE;
    file.seconds = secondsBefore + pacer->meter().now();
    recovery.record(file);
    list->setStamp(std::move(file));
  }

  void flush() override { list->flush(); }

  bool callsOff() override {
    if (!list->gcd().valid() || !run::isReady(list->gcd())) { return false; }
    Harvest harvest = list->gcd().get();
    const bool hasNews = !harvest.finds.empty();
    list->settle(std::move(harvest));
    return hasNews;
  }

  [[nodiscard]] std::string pace(u64 multiplications, double microsEach) const override {
    const std::string text = Stage2Client::pace(multiplications, microsEach);
    return task.kind == TaskKind::ecm ? fmt::format("{} at once, {}", batchSize, text) : text;
  }

  // ---- Stage 1

  Fault begin() override {
    ladder = method.stage1(recovery.engine(), takeBatch(recovery.engine()), multiplier);
    firstBit = savedBits = ladder->bitsDone();
    const double positions = stage1Share * static_cast<double>(batchSize * POSITIONS_PER_CURVE);
    pacer->meter().setStepsPerPosition(static_cast<double>(bits * method.multiplicationsPerBit) / positions);
    return Fault::none;
  }

  void step() override {
    ladder->advanceOneBit();
    if (inject && mark().steps >= *inject) {
      inject.reset();
      flipBit(recovery.engine(), ladder->point(), task.modulus.exponent / 2);
    }
  }

  [[nodiscard]] run::Mark mark() const override {
    return {batchPosition + batchSize * positionsFor(shareOf(ladder->bitsDone(), 0)),
            steps + (ladder->bitsDone() - firstBit) * method.multiplicationsPerBit};
  }

  Fault attend(const run::Due& due) override {
    if (due.line || due.save || ladder->bitsDone() == bits) {
      if (const Fault fault = checkAndSave(); fault != Fault::none) { return fault; }
    }
    calledOff = callsOff();
    return Fault::none;
  }

  Fault checkAndSave() {
    const u64 res64 = recovery.engine().res64(ladder->point());
    const run::Meter& meter = pacer->meter();
    const double microsEach = meter.microsPerStepSinceLine(mark().steps);
    const std::span<CurveState> batch = list->batch(batchSize);
    std::vector<CurveState> checked;
    for (const CurveSeed& seed : batch) { checked.push_back({seed}); }
    const Fault fault = recovery.inspect(ladder->checkInto(checked));
    const bool isLast = fault == Fault::none && ladder->bitsDone() == bits;
    pacer->line({.tag = fault == Fault::none ? "S1" : "EE",
                 .res64 = res64,
                 .roundOff = recovery.roundOff(),
                 .pace = pace(mark().steps, microsEach),
                 .note = isLast ? fmt::format("took {:.1f} s", meter.now() - stageStartSeconds) : ""});
    if (fault != Fault::none) { return fault; }

    std::ranges::move(checked, batch.begin());
    for (CurveState& curve : batch) {
      if (isLast) { list->endStage1(curve); }
    }
    savedBits = ladder->bitsDone();
    recovery.progressed();
    restamp();
    list->save();
    pacer->saved(mark().position);
    return Fault::none;
  }

  [[nodiscard]] std::optional<End> end() const override {
    if (savedBits == bits) { return End::finished; }
    return calledOff ? std::optional(End::calledOff) : std::nullopt;
  }

  void release() override {
    if (ladder) { steps = mark().steps; }
    ladder.reset();
  }

  // ---- Stage 2

  Start load(Engine& engine) override {
    const std::span<const CurveState> batch = takeBatch(engine);
    Start start{method.element(engine, batch), {}};
    for (const CurveState& curve : batch) { start.products.push_back(curve.product); }
    return start;
  }

  void store(u64 covered, std::vector<mpz_class> products) override {
    std::size_t lane = 0;
    for (CurveState& curve : list->batch(batchSize)) {
      curve.covered = covered;
      curve.product = std::move(products[lane++]);
    }
    restamp();
    list->save();
  }

  [[nodiscard]] u64 positionAt(u64 covered) const override {
    return batchPosition + batchSize * positionsFor(shareOf(0, covered));
  }

  const Task& task;
  const run::RunSettings& settings;
  run::Recovery& recovery;
  const Method& method = methodOf(task);
  std::shared_ptr<CurveList> list = std::make_shared<CurveList>(task, settings);  // the last GCD outlives this
  std::optional<run::Pacer> pacer;
  Needs batchNeeds;
  Needs stage2Needs;
  mpz_class multiplier = 0;
  u64 bits = 0;  // of that, or an estimate
  double stage1Share = 1;
  double secondsBefore = 0;  // of earlier runs

  // Of the stage under way.
  u64 batchSize = 0;
  u64 batchPosition = 0;  // without its own progress
  double stageStartSeconds = 0;
  std::unique_ptr<Stage1> ladder;
  u64 firstBit = 0;
  u64 savedBits = 0;
  bool calledOff = false;
};

}  // namespace

run::Outcome runBatches(const Task& task, const run::RunSettings& settings, run::Recovery& recovery) {
  return BatchRun(task, settings, recovery).run();
}

}  // namespace gpuowl::factor
