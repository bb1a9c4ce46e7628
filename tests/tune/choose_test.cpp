#include "tune/choose.h"

#include "base/sandbox.h"
#include "base/text.h"
#include "device/test_device.h"
#include "formats/tune_file.h"
#include "gpu/abi/programs.h"
#include "gpu/gpu_engine.h"
#include "tune/store.h"
#include "tune/timing.h"

namespace gpuowl::tune {

namespace {

class TuneMemory : public Sandbox {
 protected:
  TuneMemory() {
    card.name = "Owl 9000";
    card.driver = "1.0";
  }

  void remember(const char* spec, double micros, bool thorough = true, bool everyType = true) const {
    rememberPlan("tune.txt", card, PRIME_EXPONENT, {parsePlan(spec), micros}, thorough, everyType);
  }
  [[nodiscard]] std::string recalled(u64 exponent = PRIME_EXPONENT, const char* type = "") const {
    const auto plan = recallPlan("tune.txt", card, findArithmetic(type), exponent);
    return plan ? plan->spec() : "none";
  }

  device::Description card;
};

TEST_F(TuneMemory, ServesTheExponentsOfTheSameSize) {
  remember(FLOAT_PLAN, 10);
  const u64 most = parsePlan(FLOAT_PLAN).maxExponent();
  EXPECT_EQ(recalled(most), FLOAT_PLAN);
  EXPECT_EQ(recalled(most + 1), "none");
  rememberPlan("tune.txt", card, 1'000'003, {parsePlan("fp64:16x16:16x8"), 20}, true, true);
  EXPECT_EQ(recalled(1'000'003), "fp64:16x16:16x8");
  EXPECT_EQ(recalled(500'009), "none");
  EXPECT_EQ(recalled(), FLOAT_PLAN);
}

TEST_F(TuneMemory, DoesNotTakeTheBestOfOneTypeForTheBestOfAll) {
  remember(INTEGER_PLAN, 5, true, false);
  EXPECT_EQ(recalled(), "none");
  remember(FLOAT_PLAN, 10);
  EXPECT_EQ(recalled(), FLOAT_PLAN);
  EXPECT_EQ(recalled(PRIME_EXPONENT, "m31"), INTEGER_PLAN);
}

TEST_F(TuneMemory, ReplacesAnOlderTiming) {
  remember(FLOAT_PLAN, 10);
  remember(INTEGER_PLAN, 20);
  EXPECT_EQ(recalled(), INTEGER_PLAN);
  EXPECT_EQ(std::ranges::count(get("tune.txt"), '\n'), 1);
}

TEST_F(TuneMemory, TrustsNoOtherCardOrDriverAndKeepsTheirLines) {
  remember(FLOAT_PLAN, 10);
  for (std::string* field : {&card.name, &card.driver}) {
    const std::string before = get("tune.txt");
    *field += "1";
    EXPECT_EQ(recalled(), "none");
    remember(INTEGER_PLAN, 20);
    EXPECT_EQ(recalled(), INTEGER_PLAN);
    EXPECT_TRUE(get("tune.txt").starts_with(before));
  }
}

// It does so once in a process, so this needs a new one.
TEST(TuneFile, FromAnotherProgramIsNoticed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto recall = [] {
    const auto file = std::filesystem::path(testing::TempDir()) / fmt::format("tune-{}.txt", getpid());
    replaceFile(file, "# PRPLL's\n  160.2 512:15:512:201:0 # 143413741\n");
    setLogListener([](std::string_view line) { std::cerr << line; });
    const bool used = recallPlan(file, device::Description{}, nullptr, 136'279'841).has_value();
    removePath(file);
    _exit(used ? 1 : 0);
  };
  EXPECT_EXIT(recall(), testing::ExitedWithCode(0), "txt:2: timings from another card, driver or program are not used");
}

TEST_F(TuneMemory, PassesOverDamage) {
  put("tune.txt", formatTuneLine({card.name, card.driver, true, true, PRIME_EXPONENT, 1, "fp64:4x4:4x"}));
  EXPECT_EQ(recalled(), "none");
  remember(FLOAT_PLAN, 10);
  EXPECT_EQ(recalled(), FLOAT_PLAN);
  std::filesystem::resize_file("tune.txt", MAX_TUNE_FILE_BYTES + 1);
  EXPECT_EQ(recalled(), "none");
}

TEST(ShortList, PrefersVarietyAndDropsTheSlow) {
  const std::vector<Candidate> candidates{{parsePlan("fp64:4x4:4x4"), 100},
                                          {parsePlan("fp64:4x4:2x8"), 100.1},
                                          {parsePlan("m31:4x7:4x4"), 100.2},
                                          {parsePlan("m61:4x4:4x4"), 200}};
  EXPECT_EQ(shortList(candidates, 2, 1.5), (std::vector{candidates[0].plan, candidates[2].plan}));
  EXPECT_EQ(shortList(candidates, 9, 1.5).size(), 3);
}

TEST(Trials, KeepAPlanBetweenStandardSizesOnlyForAClearGain) {
  const Plan standard = parsePlan("fp64:8x16x16:15x16x8"), smaller = parsePlan("fp64:13x16x8:12x24x8");
  const auto kept = [](std::initializer_list<Candidate> timed) {
    std::vector<Trial> trials;
    for (const auto& [plan, micros] : timed) { trials.push_back({plan, {}, micros, 0, 0, {}}); }
    preferStandardSizes(trials, 136'000'000);
    std::vector<Plan> plans;
    std::ranges::transform(trials, std::back_inserter(plans), &Trial::plan);
    return plans;
  };
  EXPECT_EQ(kept({{smaller, 99}, {standard, 100}, {smaller, 101}}), std::vector{standard});
  EXPECT_EQ(kept({{smaller, 95}, {standard, 100}}), (std::vector{smaller, standard}));
  EXPECT_EQ(kept({{smaller, 99}}), std::vector{smaller});
}

class Choice : public Sandbox {
 protected:
  DeviceSetup setup{gpu::openGpu({&freshDevice(), {}, {}}), {}, "tune.txt"};

  // From now on the device's compiler turns the plan's `program` into a kernel that does nothing.
  void miscompile(const Plan& plan, gpu::Program program) {
    const Hardware& hardware = setup.gpu.hardware;
    const device::ProgramText right = gpu::programText(fitted(plan, hardware), PRIME_EXPONENT, program);
    const device::ProgramText idle{
        "idle", "kernel void rows(global int* a, global int* b, global int* c, global int* d, global int* e) {}", ""};
    std::ignore = device::Compiler{&freshDevice(), root / "right", {}}.build(right);
    std::ignore = device::Compiler{&freshDevice(), root / "idle", {}}.build(idle);
    put(listFolder(root / "right").at(0), get(listFolder(root / "idle").at(0)));
    std::ignore = device::Compiler{&setup.gpu.device(), root / "right", {}}.build(right);
    removePath(root / "right");
  }
};

TEST_F(Choice, TakesTheRememberedPlanWhereTheDeviceCanRunIt) {
  rememberPlan(setup.tuneFile, setup.gpu.device(), PRIME_EXPONENT, {parsePlan(FLOAT_PLAN), 10}, true, true);
  setup.gpu.hardware.fp64 = true;
  setup.request.knobs = {{Knob::run, 1}};
  EXPECT_EQ(choosePlan(setup, PRIME_EXPONENT, 0), withKnobs(parsePlan(FLOAT_PLAN), setup.request.knobs));
  setup.gpu.hardware.fp64 = false;
  EXPECT_FALSE(choosePlan(setup, PRIME_EXPONENT, 0).arithmetic->has(Ring::f64));
}

TEST_F(Choice, IsTimedOnceAndOnlyForALongRun) {
  constexpr u64 ENDLESS = u64{1} << 50;
  setup.request = parseRequest("fp64");
  choosePlan(setup, PRIME_EXPONENT, 100);
  EXPECT_FALSE(has("tune.txt"));

  const Plan timed = choosePlan(setup, PRIME_EXPONENT, ENDLESS);
  const TuneEntry entry = parseTuneLine(trimmed(get("tune.txt"))).value();
  EXPECT_EQ(entry.plan, timed.spec());
  EXPECT_FALSE(entry.thorough || entry.everyType);
  const std::string firstLog = log();
  EXPECT_TRUE(said("timing"));
  EXPECT_EQ(choosePlan(setup, COMPOSITE_EXPONENT, ENDLESS), timed);
  EXPECT_EQ(log(), firstLog);
}

TEST_F(Choice, RetreatsToALargerPlanThenToPlainKernelsAndThenGivesUp) {
  setup.request = parseRequest(FLOAT_PLAN);
  setup.request.knobs = {{Knob::ptx, 0}};
  miscompile(withKnobs(*setup.request.plan, setup.request.knobs),
             gpu::Program::multiply);  // which a test's squarings never use
  const auto source = gpuEngines(setup, PRIME_EXPONENT, 0);
  const Plan larger = parsePlan(source->open()->info().plan);
  EXPECT_TRUE(said("failed the known-answer check; trying a safer one"));
  EXPECT_GT(larger.words(), setup.request.plan->words());
  EXPECT_EQ(larger.knobs.at(Knob::ptx), 0) << "-use NO_ASM still holds";
  ASSERT_TRUE(source->retreat());
  EXPECT_EQ(source->open()->info().plan, plain(larger).spec());
  EXPECT_FALSE(source->retreat());

  setup.gpu.compiler.device = &freshDevice();
  for (const Plan& plan : {withKnobs(*setup.request.plan, setup.request.knobs), larger, plain(larger)}) {
    miscompile(plan, gpu::Program::multiply);
  }
  EXPECT_THROW(gpuEngines(setup, PRIME_EXPONENT, 0)->open(), DeviceError);
}

TEST_F(Choice, NeverFallsOnAPlanWithAWrongResidue) {
  const Plan right = parsePlan(INTEGER_PLAN), wrong = parsePlan(FLOAT_PLAN);
  miscompile(wrong, gpu::Program::square);
  std::vector<std::string> failures;
  const auto worked = Trials(setup.gpu, PRIME_EXPONENT).run({wrong, right, wrong}, 0.01, [&](const Trial& trial) {
    failures.push_back(trial.failure);
  });
  ASSERT_EQ(worked.size(), 1);
  EXPECT_EQ(worked[0].plan, right);
  EXPECT_EQ(failures.at(0), "it failed the known-answer check");
  EXPECT_TRUE(failures.at(2).starts_with("its residue")) << failures[2];
}

}  // namespace

}  // namespace gpuowl::tune
