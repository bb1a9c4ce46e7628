// The whole program on real kernels.

#include "app/program.h"
#include "base/bigint.h"
#include "device/test_device.h"
#include "formats/tune_file.h"
#include "plan/search.h"

namespace gpuowl::machine {

namespace {

// The res64 of 3^(2^squarings) modulo 2^exponent - 1.
std::string prpResidue(u64 exponent, int squarings) {
  mpz_class x = 3;
  for (int i = 0; i < squarings; ++i) { x = reduce(x * x, exponent); }
  return fmt::format("{:016x}", low64(x));
}

class OnDevice : public Program {
 protected:
  // The exit code. The user's kernel cache is left alone.
  int run(std::string_view fft, std::string_view flags) const {
    Words arguments{"-nocache", "-fft", std::string(fft)};
    for (const std::string_view word : split(flags, ' ')) { arguments.emplace_back(word); }
    return gpuowl(arguments);
  }

  const std::string work = fmt::format("PRP={0}\nTest={0}\nPRP={1}\nTest={1}\n", PRIME_EXPONENT, COMPOSITE_EXPONENT);
};

TEST_F(OnDevice, TellsAPrimeFromACompositeByPrpAndLl) {
  put("worktodo.txt", work);
  ASSERT_EQ(run(FLOAT_PLAN, "-proof 3"), 0) << log();
  EXPECT_EQ(reported("status"), (Words{"P", "P", "C", "C"}));
  EXPECT_EQ(reported("fft-length"), Words(4, "512"));
  EXPECT_EQ(log().find(" EE "), std::string::npos) << log();
  EXPECT_EQ(run("gmp", "-verify " + pathText(listFolder(root / "proof").at(0))), 0) << log();

  put("cpu/worktodo.txt", work);
  ASSERT_EQ(run("gmp", "-dir cpu -proof 0"), 0);
  EXPECT_EQ(reported("res64"), reported("res64", "cpu/results.txt"));
}

TEST_F(OnDevice, ResumesOnAnotherPlan) {
  for (const char* kind : {"prp", "ll"}) {
    const std::string task = fmt::format("-proof 0 -{} {}", kind, PRIME_EXPONENT);
    ASSERT_EQ(run(INTEGER_PLAN, task + " -block 100 -iters 1000"), 0) << log();
    ASSERT_EQ(run("gmp", task + " -iters 8000"), 0) << log();
    ASSERT_FALSE(has("results.txt"));
    ASSERT_EQ(run(FLOAT_PLAN, task + " -iters 1000"), 0) << log();  // too few for a test from the start
    EXPECT_EQ(reported("status"), Words{"P"}) << log();
    removePath(root / "results.txt");
  }
  EXPECT_TRUE(said(INTEGER_PLAN) && said(FLOAT_PLAN));
}

TEST_F(OnDevice, FindsAPlanForASmallDeviceUnaided) {
  ASSERT_EQ(run("auto", "-use LOCAL_KB=32,MAX_THREADS=256,NO_FP64 -prp 3021377 -residue 30"), 0) << log();
  EXPECT_TRUE(said(prpResidue(3021377, 30)));
  EXPECT_TRUE(said("FFT: "));
  EXPECT_EQ(log().find("FP64"), std::string::npos) << log();
}

TEST_F(OnDevice, ObeysLimitsThatMakeTheDeviceSmaller) {
  EXPECT_EQ(run("m61:16x16x8:8x8", "-use LOCAL_KB=32 -prp 3021377"), 2);
  EXPECT_TRUE(said("of local memory, and the device has 32"));
  EXPECT_EQ(run(INTEGER_PLAN, "-use MAX_THREADS=32,ROW_THREADS=64 -prp 9689"), 2);
  EXPECT_TRUE(said("work-groups are too large"));
  EXPECT_EQ(run(FLOAT_PLAN, "-use NO_FP64 -prp 9689"), 2);
  EXPECT_TRUE(said("no FP64"));
}

TEST_F(OnDevice, RefusesTooSmallASizeAndNamesTheSmallestThatFits) {
  EXPECT_EQ(run("m61:32K", "-prp 3021377"), 2);
  EXPECT_TRUE(
      said("the smallest that fits is " + plan::lengthText(plan::sizeFor(*plan::findArithmetic("m61"), 3021377))));
}

TEST_F(OnDevice, RefusesAnExponentAbove32BitsAndNamesTheMemory) {
  EXPECT_EQ(run("auto", "-prp 4515590323 -maxAlloc 500M"), 2);
  EXPECT_TRUE(said("exponent 4515590323 cannot run"));
  EXPECT_TRUE(said("MB of device memory"));
}

TEST_F(OnDevice, RefusesBadValuesBeforeAnyKernelIsBuilt) {
  for (const char* flags : {"-prp 9689 -use COLUMNS=9", "-prp 9689 -use LOCAL_KB=1", "-prp 9689 -device 99",
                            "-prp 9689 -fft 4M,8M", "-prp 9689 -fft 4x4", "-tune slow", "-tune minexp=10",
                            "-tune minexp=9000,maxexp=8000", "-bench 9690", "-bench -fft gmp"}) {
    EXPECT_EQ(run("auto", flags), 2) << flags;
  }
}

TEST_F(OnDevice, PassesTheSelfTest) {
  EXPECT_EQ(run("fp64", "-selftest"), 0) << log();
  EXPECT_TRUE(said("FP64         OK"));
  EXPECT_EQ(log().find("M61"), std::string::npos) << log();
}

TEST_F(OnDevice, BenchesEachPlanWithItsResidueAndKernels) {
  ASSERT_EQ(run(fmt::format("{},{}", FLOAT_PLAN, INTEGER_PLAN), "-bench 9689 -time"), 0) << log();
  for (const char* plan : {FLOAT_PLAN, INTEGER_PLAN}) { EXPECT_TRUE(said(prpResidue(9689, 48) + "  " + plan)); }
  EXPECT_TRUE(said(" rows "));
  EXPECT_TRUE(listFolder(root).empty());
}

TEST_F(OnDevice, TunesAndKeepsWhatOthersWrote) {
  const std::string config = "# mine\n-user owlfan -log 5000\n";
  const std::string foreign = "  160.2 512:15:512:201:0 # 143413741\n" +
                              formatTuneLine({"Owl 9000", "1.0", true, true, 9689, 0.1, FLOAT_PLAN}) + '\n';
  put("config.txt", config);
  put("tune.txt", foreign);
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(run("fp64", "-tune quick,minexp=9689"), 0) << log();
    EXPECT_TRUE(get("config.txt").ends_with(config));
    EXPECT_EQ(std::ranges::count(get("config.txt"), '\n'), 3);
    ASSERT_TRUE(get("tune.txt").starts_with(foreign));
    ASSERT_EQ(std::ranges::count(get("tune.txt"), '\n'), 3);
  }
  const TuneEntry entry = parseTuneLine(trimmed(get("tune.txt").substr(foreign.size()))).value();
  EXPECT_TRUE(entry.thorough && entry.device == trimmed(testDevice().name));
  EXPECT_EQ(log().find("failed"), std::string::npos) << log();

  ASSERT_EQ(run("fp64", "-prp 9697 -residue 20"), 0) << log();
  EXPECT_TRUE(said("FP64 " + entry.plan + " ("));
  EXPECT_TRUE(said(prpResidue(9697, 20)));
}

TEST_F(OnDevice, StopsTuningCleanly) {
  put("config.txt", "-user owlfan\n");
  std::string lines;
  setLogListener([&](std::string_view line) {
    lines += line;
    if (line.find("shapes 1/") != std::string_view::npos) { requestStop(); }
  });
  EXPECT_EQ(run("fp64", "-tune quick,minexp=9689,maxexp=1000000"), 0);
  EXPECT_EQ(lines.find("shapes 2/"), std::string::npos) << lines;
  EXPECT_EQ(std::ranges::count(get("tune.txt"), '\n'), 1);
  EXPECT_TRUE(get("config.txt").ends_with("-user owlfan\n"));
}

}  // namespace

}  // namespace gpuowl::machine
