// The kernels under Oclgrind, which watches every access. tools/machine_code.py builds them for the cards themselves.

#include <cstdlib>

#include "base/sandbox.h"
#include "device/queue.h"
#include "device/test_device.h"
#include "gpu/gpu_engine.h"
#include "gpu/twin_engines.h"

namespace gpuowl::gpu {

namespace {

Hardware smallGpu() {
  return {.localBytes = 32 << 10, .memoryBytes = 1 << 27, .maxBufferBytes = 1 << 27, .fp64 = true};
}

class Oclgrind : public Sandbox {
 protected:
  static bool simulated() { return std::getenv("OCLGRIND_LOG") != nullptr; }

  void SetUp() override {
    if (!simulated() && std::system("command -v oclgrind >/dev/null") != 0) { GTEST_SKIP() << "it needs Oclgrind"; }
  }

  // Runs the current test again, under Oclgrind, and returns its reports. Oclgrind lacks the LLVM intrinsic that an
  // inlined `restrict` leaves behind, and both instructions for a fence.
  std::string reports(std::string_view options) {
    const std::string command = fmt::format(
        "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 oclgrind --num-threads 1 --max-errors 5 {} "
        "--build-options '-Drestrict= -U__SPIR__ -U__ATOMIC_ACQ_REL' "
        "--log \"$PWD/reports\" '{}' --gtest_filter=Oclgrind.{} >output 2>&1",
        options, pathText(std::filesystem::read_symlink("/proc/self/exe")),
        testing::UnitTest::GetInstance()->current_test_info()->name());
    EXPECT_EQ(std::system(command.c_str()), 0) << get("output");
    EXPECT_TRUE(has("reports"));
    return get("reports");
  }

  static void runEveryKernel(const char* spec) {
    ASSERT_TRUE(testDevice().name.starts_with("Oclgrind"));
    const Plan plan = parsePlan(spec);
    const Gpu gpu{{&testDevice(), {}, {}}, smallGpu()};
    TwinEngines(*makeGpuEngine(gpu, plan, plan.maxExponent())).checkBriefly();
  }
};

TEST_F(Oclgrind, FindsNoRaceWithTheSeparateCarry) {
  if (!simulated()) {
    EXPECT_EQ(reports("--data-races --uniform-writes"), "");
    return;
  }
  runEveryKernel("fp64:2x2x3:2x2x2:FUSED=0:COLUMN_THREADS=8:ROW_THREADS=8");
  runEveryKernel("m31+m61:4x2x3:2x2x2:FUSED=0:COLUMN_THREADS=8:ROW_THREADS=8:COLUMN_SPLIT=1:ROW_SPLIT=1");
  runEveryKernel("fp64:4x2:2:4x2:FUSED=0:COLUMN_THREADS=8:ROW_THREADS=8");  // a middle pass, and idle threads
}

// Its work-groups race by design.
TEST_F(Oclgrind, FindsNoBadAccessWithTheFusedCarry) {
  if (!simulated()) {
    EXPECT_EQ(reports(""), "");
    return;
  }
  runEveryKernel("fp64:4x3:2:4x2:FUSED=1:COLUMN_THREADS=8:ROW_THREADS=8");
}

TEST_F(Oclgrind, WouldReportARaceAndABadAccess) {
  if (!simulated()) {
    const std::string found = reports("--data-races");
    EXPECT_NE(found.find("data race"), std::string::npos) << found;
    EXPECT_NE(found.find("Invalid write"), std::string::npos) << found;
    return;
  }
  const char* source = "kernel void bad(global int* x) { x[0] = get_local_id(0), x[1] = 0; }";
  const auto kernel = device::Compiler{&testDevice()}.kernel({"bad", source, ""}, "bad", 2);
  device::Queue queue(testDevice());
  const device::Buffer buffer = queue.allocate(sizeof(int));
  queue.launch(*kernel, 1, {buffer});
  queue.drain();
}

}  // namespace

}  // namespace gpuowl::gpu
