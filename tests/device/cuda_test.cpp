// The CUDA launcher, against stand-ins for CUDA's library and for the OpenCL driver that makes the PTX.

#include "device/cuda/cuda.h"

#include <gtest/gtest.h>

#include <future>

#include "base/errors.h"
#include "base/os.h"
#include "device/compiler.h"
#include "device/cuda/ptx.h"
#include "device/queue.h"
#include "device/staging.h"
#include "device/stand_in/cuda.h"

namespace gpuowl::device::cuda {

namespace {

const std::string STAND_IN = GPUOWL_CUDA_STAND_IN;

// In the form that NVIDIA's OpenCL compiler gives it.
constexpr const char* OPENCL_PTX = R"(//
.version 9.0
.target sm_90a, texmode_independent
.address_size 64
.entry add() {
{ .shared .align 16 .b8 dynamic_local[16]; exit; mov.u64 %rd1, dynamic_local; }
mov.b32 %r1, %envreg3; mov.b32 %r2, %envreg6;
})";

constexpr const char* CUDA_PTX = R"(//
.version 9.0
.target sm_90a
.address_size 64
.extern .shared .align 16 .b8 dynamic_local[];
.entry add() {
{  mov.u64 %rd1, dynamic_local; }
mov.b32 %r1, 0; mov.b32 %r2, %nctaid.x;
})";

// Its binary is its source, if it was told that the launcher supplies the local memory.
struct PtxCompiler : Context {
  struct Ptx : Program {
    explicit Ptx(std::string source) : text(std::move(source)) {}
    [[nodiscard]] std::unique_ptr<Kernel> kernel(const std::string& /*name*/, u32 /*threads*/, u32 /*localBytes*/,
                                                 const std::optional<Imitation>& /*imitation*/) const override {
      return {};
    }
    [[nodiscard]] std::string binary() const override { return text; }
    [[nodiscard]] std::string log() const override { return {}; }
    std::string text;
  };

  std::shared_ptr<Program> compile(const ProgramText& text, u32 /*tier*/) override {
    return std::make_shared<Ptx>(text.options.find("-DDYNAMIC_LOCAL") != std::string::npos ? text.source : "");
  }
  Buffer allocate(u64 /*bytes*/) override { return {}; }
  std::shared_ptr<void> allocatePinned(u64 /*bytes*/) override { return {}; }
  std::unique_ptr<Stream> stream(bool /*timed*/) override { return {}; }
  std::shared_ptr<Program> load(const std::string& /*binary*/, const ProgramText& /*text*/) override { return {}; }
};

Device openClCard(const std::string& uid, const char* pci = "") {
  Description card;
  card.architecture = "sm_90";
  card.uid = uid;
  card.pci = pci;
  card.memoryBytes = 64 << 20;
  card.localBytes = 48 << 10;
  return {card, [] { return std::make_shared<PtxCompiler>(); }};
}

std::string failureOf(const std::function<void()>& work) {
  try {
    work();
  } catch (const DeviceError& error) { return error.what(); }
  return "none";
}

CudaStandIn& freshDriver() {
  return *reinterpret_cast<CudaStandIn* (*)()>(os::librarySymbol(STAND_IN, CudaStandIn::SYMBOL))() = {};
}

class CudaLauncher : public testing::Test {
 protected:
  void TearDown() override {
    card.release();
    EXPECT_EQ(driver.liveHandles, 0);
  }

  // What one launch makes of 40.
  int launch(u32 threads, u32 localBytes, const std::optional<Imitation>& imitation = {}) {
    const auto kernel =
        Compiler{&card, {}, {}, imitation}.kernel({"adder", OPENCL_PTX, "", localBytes, 96}, "add", threads);
    groupsPerUnit = kernel->groupsPerUnit.value_or(0);
    Queue queue(card);
    int value = 40;
    const Buffer buffer = queue.allocate(sizeof value);
    queue.writeNow(buffer, &value);
    queue.launch(*kernel, 7, {buffer, 2});
    queue.readNow(&value, buffer);
    return value;
  }

  CudaStandIn& driver = freshDriver();
  const Device compiling = openClCard(CudaStandIn::UID);
  const Device card = twinOf(compiling, STAND_IN);
  u32 groupsPerUnit = 0;
};

TEST_F(CudaLauncher, FindsTheSameCardAndAllItsLocalMemory) {
  EXPECT_EQ(std::tuple(card.launcher, card.localBytes >> 10, card.localBytesPerUnit >> 10, card.localReserveBytes),
            std::tuple("CUDA", 227, 228, 1024));
  EXPECT_EQ(std::tuple(card.threadsPerUnit, card.groupsPerUnit, card.registersPerUnit, card.cacheBytes >> 20),
            std::tuple(2048, 32, 65536, 50));
  std::ignore = card.context();
  EXPECT_EQ(driver.card, 1);
}

TEST_F(CudaLauncher, MakesNoMoreStreamsThanAreInUseAtOnce) {
  const Queue first(card);
  std::optional<Queue> second(std::in_place, card);
  const auto withTwo = driver.liveHandles;
  second.reset();
  EXPECT_EQ(driver.liveHandles, withTwo);
  second.emplace(card);
  EXPECT_EQ(driver.liveHandles, withTwo);
  const Queue third(card);
  EXPECT_EQ(driver.liveHandles, withTwo + 1);
}

TEST_F(CudaLauncher, FindsAMigInstanceByEitherUuidAndALoneCardByItsBus) {
  const auto cardFor = [&](const std::string& uid, const char* pci) {
    const Device listed = openClCard(uid, pci);
    driver.card = -1;
    failureOf([&] { std::ignore = twinOf(listed, STAND_IN).context(); });
    return driver.card;
  };
  driver.partitioned = true;
  EXPECT_EQ(cardFor(std::string(32, '1'), ""), 1);
  EXPECT_EQ(cardFor(CudaStandIn::UID, ""), 1);
  EXPECT_EQ(cardFor("ff", "0000:30:00.0"), -1);
  driver.cards = 1;
  EXPECT_EQ(cardFor("ff", "0000:30:00.0"), 0);
  EXPECT_EQ(cardFor("ff", "0000:31:00.0"), -1);
}

TEST_F(CudaLauncher, KnowsWhenTheMemoryIsTheHosts) {
  EXPECT_FALSE(card.hostMemory);
  driver.integrated = true;
  EXPECT_TRUE(twinOf(compiling, STAND_IN).hostMemory);
}

TEST_F(CudaLauncher, RefusesMemoryThatWouldSpillButNotATestsFirstQuarter) {
  constexpr u64 MB = 1 << 20;
  driver.memoryBytes = card.memoryBytes;
  const auto megabytesToBeHad = [&](u64 takenByAGame) {
    driver.takenBytes = takenByAGame * MB;
    std::vector<Buffer> buffers;
    EXPECT_THROW(
        while (buffers.size() < 100) { buffers.push_back(card.context()->allocate(MB)); }, OutOfDeviceMemory);
    return buffers.size();
  };
  EXPECT_EQ(megabytesToBeHad(0), 62);
  EXPECT_EQ(megabytesToBeHad(30), 32);
  EXPECT_EQ(megabytesToBeHad(64), 16);
}

TEST_F(CudaLauncher, NeedsNoOpenClContextInExclusiveProcessMode) {
  driver.exclusive = true;
  const Device busy(compiling, []() -> std::shared_ptr<Context> { throw DeviceError("the card has a context"); });
  const Device twin = twinOf(busy, STAND_IN, STAND_IN);
  const auto running = twin.context();
  EXPECT_EQ(Compiler{&twin}.build({"adder", OPENCL_PTX, "-cl-std=CL1.2"})->assembly(), CUDA_PTX);
  EXPECT_EQ(driver.compilerOptions, "-nv-m64 -cl-nv-arch sm_90 -cl-nv-cstd=CL1.2 -cl-std=CL1.2 -DDYNAMIC_LOCAL=1");
  EXPECT_EQ(driver.contextsMade, 1);
}

TEST(BareCompiler, MakesPtxWithNvidiasOwnLibrary) {
  if (os::librarySymbol(COMPILER_LIBRARY, "NvCliCompileProgram") == nullptr) { GTEST_SKIP() << "no NVIDIA compiler"; }
  const auto compiler = bareCompiler(openClCard(""), COMPILER_LIBRARY)->context();
  const auto ptxOf = [&](const char* options) {
    return launchablePtx(
        compiler->compile({"adder", "kernel void add(global int* x) { *x += TERM; }", options}, 0)->binary(), 0);
  };
  const std::string ptx = ptxOf("-DTERM=4711");
  for (const char* part : {".target sm_90", ".entry add", "4711"}) {
    EXPECT_NE(ptx.find(part), std::string::npos) << ptx;
  }
  const std::string failure = failureOf([&] { ptxOf(""); });
  EXPECT_TRUE(failure.starts_with("kernel adder did not build") && failure.find("TERM") != std::string::npos)
      << failure;
}

TEST_F(CudaLauncher, SaysWhyItCannotServe) {
  EXPECT_EQ(failureOf([&] { twinOf(compiling, "libnone.so"); }), "libnone.so is missing, or lacks cuInit");
  EXPECT_TRUE(failureOf([] { twinOf(openClCard("ff"), STAND_IN); }).ends_with("does not list the card"));
  const auto build = [&](const std::string& ptx) {
    return failureOf([&] { std::ignore = Compiler{&card}.build({"adder", ptx, ""}); });
  };
  EXPECT_EQ(build("\177ELF"), "the OpenCL driver made no PTX");
  EXPECT_EQ(build(OPENCL_PTX + std::string("%envreg12;")), "its PTX reads %envreg12");
  EXPECT_EQ(build(OPENCL_PTX + std::string("typo")), "kernel adder did not build: ptxas error: unknown symbol");
}

TEST_F(CudaLauncher, LaunchesOpenClsPtxWithDynamicLocalMemory) {
  EXPECT_EQ(launch(256, 99 << 10), 42);
  EXPECT_EQ(driver.ptx, CUDA_PTX);
  EXPECT_EQ(std::tuple(driver.groups, driver.threads, driver.dynamicBytes >> 10, driver.maxRegisters, groupsPerUnit),
            std::tuple(7, 256, 99, 96, 2));
}

TEST_F(CudaLauncher, RecordsDependentLaunchesOrSaysThatItCannot) {
  const auto kernel = Compiler{&card}.kernel({"adder", OPENCL_PTX, "", 512, 0, true}, "add", 64);
  Queue queue(card);
  int value = 0;
  const Buffer buffer = queue.upload(std::string(sizeof value, 0));
  const auto addThree = [&] {
    queue.launch(*kernel, 5, {buffer, 1});
    queue.launch(*kernel, 5, {buffer, 2});
  };
  const auto recording = queue.record(addThree);
  ASSERT_NE(recording, nullptr);
  EXPECT_EQ(std::tuple(driver.dependent, driver.groups, driver.threads, driver.dynamicBytes),
            std::tuple(true, 5, 64, 512));
  for (int i = 0; i < 10; ++i) { queue.play(*recording, 2); }

  driver.isOld = true;
  EXPECT_EQ(queue.record(addThree), nullptr);
  addThree();
  queue.readNow(&value, buffer);
  EXPECT_EQ(value, 33);
  EXPECT_EQ(Queue(card, true).record([] {}), nullptr);  // it would lose the times
}

TEST_F(CudaLauncher, MovesDataAndTimesKernelsFromAnyThread) {
  const auto kernel = Compiler{&card}.kernel({"adder", OPENCL_PTX, ""}, "add", 32);
  EXPECT_EQ(driver.maxRegisters, 0);
  Queue queue(card, true);
  const Buffer whole = queue.allocate(8192), part = whole.part(4096, 4096);
  const Staging staging(card, 8192);
  const auto work = [&] {
    queue.fill(whole, 1);
    queue.launch(*kernel, 1, {part, 5});
    queue.launch(*kernel, 1, {Buffer(), 5});
    queue.copy({whole, 4, 4}, {part, 0, 4});
    sleepUntil(queue.read(staging.memory.get(), whole));
  };
  std::async(std::launch::async, work).get();
  const std::span<int> values = staging.items<int>(2048);
  EXPECT_EQ(std::tuple(values[0], values[1], values[1024], values[2047]), std::tuple(1, 6, 6, 1));
  EXPECT_EQ(queue.takeTimes().at("add").micros, 500);
}

TEST_F(CudaLauncher, HoldsAKernelToTheOccupancyAndInstructionsOfALesserCard) {
  constexpr Imitation ADA{89, 1536, 24, 100 << 10, 1024}, TURING{75, 1024, 16, 64 << 10, 0};
  // Bound by local memory, by threads and by the count of groups.
  for (const auto& [like, threads, kb, groups] : {std::tuple{ADA, 256, 60, 1},
                                                  {ADA, 256, 49, 2},
                                                  {ADA, 512, 8, 3},
                                                  {ADA, 32, 0, 24},
                                                  {TURING, 256, 32, 2},
                                                  {TURING, 512, 4, 2}}) {
    EXPECT_EQ(launch(threads, kb << 10, like), 42);
    EXPECT_EQ(groupsPerUnit, groups) << threads << " threads, " << kb << " KB";
    EXPECT_GE(driver.dynamicBytes, kb << 10);
    EXPECT_NE(driver.ptx.find("\n.target sm_" + std::to_string(like.tier) + '\n'), std::string::npos);
  }
}

TEST_F(CudaLauncher, TellsFailuresApartAndMakesALostContextAgain) {
  driver.nextFailure = 2;
  EXPECT_THROW(launch(32, 0), OutOfDeviceMemory);
  EXPECT_EQ(launch(32, 0), 42);
  EXPECT_EQ(driver.contextsMade, 1);

  driver.nextFailure = 702;  // a watchdog's timeout
  EXPECT_THROW(launch(32, 0), DeviceLost);
  EXPECT_EQ(launch(32, 0), 42);
  EXPECT_EQ(driver.contextsMade, 2);

  driver.nextFailure = 700;  // a bad address, which is the kernel's own fault
  EXPECT_EQ(failureOf([&] { launch(32, 0); }), "cuMemAlloc_v2 failed with CUDA error 700");
  EXPECT_EQ(launch(32, 0), 42);
  EXPECT_EQ(driver.contextsMade, 3);

  for (const int lasting : {226, 810, 911}) {
    const int before = driver.contextsMade;
    driver.nextFailure = lasting;
    EXPECT_THROW(launch(32, 0), DeviceLost) << lasting;
    EXPECT_EQ(launch(32, 0), 42);
    EXPECT_EQ(driver.contextsMade, before + 1);
  }
}

TEST_F(CudaLauncher, AsksForANewProcessOnlyWhenItIsRefusedAfterALoss) {
  static int requests = 0;
  onProcessRefused([] { ++requests; });
  driver.refusal = 999;
  for (int tries = 0; tries < 2; ++tries) { EXPECT_THROW(launch(32, 0), DeviceLost); }
  driver.refusal = 0;
  driver.nextFailure = 719;
  EXPECT_THROW(launch(32, 0), DeviceLost);
  EXPECT_EQ(requests, 0);
  driver.refusal = 719;
  EXPECT_THROW(launch(32, 0), ProcessRefused);
  EXPECT_EQ(requests, 1);
  onProcessRefused(nullptr);
}

}  // namespace

}  // namespace gpuowl::device::cuda
