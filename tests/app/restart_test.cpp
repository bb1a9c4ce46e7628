#include "app/restart.h"

#include "app/program.h"
#include "base/errors.h"
#include "device/device.h"

namespace gpuowl::app {

namespace {

using Restart = Program;

// The refusal is an imitation, by a device that no worker uses.
TEST_F(Restart, SavesAllWorkAndRunsTheProgramAgainButNotForEverNorAfterAStop) {
  const auto refusedAfter = [&](const char* restarts, bool userStops = false) {
    setenv("GPUOWL_RESTARTS", restarts, 1);
    put("worktodo.txt", "PRP=216091\nPRP=132049\nPRP=127\n");
    Running workers = start({"-workers", "2", "-proof", "0", "-log", "1000"});
    EXPECT_TRUE(eventually([&] { return said("216091 OK") && said("132049 OK"); }));
    const device::Device card({}, []() -> std::shared_ptr<device::Context> { throw device::ProcessRefused("no"); });
    EXPECT_THROW(std::ignore = card.context(), DeviceLost);
    EXPECT_FALSE(stopRequested());
    if (userStops || !said("starts again")) { requestStop(); }
    EXPECT_EQ(workers.code.get(), 0);
    EXPECT_TRUE(said("216091 stopped and saved") && said("132049 stopped and saved") && !said("error")) << log();
    EXPECT_EQ(allReported(), Words());
    if (!userStops) { resetStop(); }
    // The program here is this test program, which then runs no test and succeeds.
    _exit(HasFailure() ? 1 : restartIfDue({"--gtest_filter=None"}, 7, {}));
  };
  EXPECT_EXIT(refusedAfter("2"), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(refusedAfter("3"), testing::ExitedWithCode(7), "");
  EXPECT_EXIT(refusedAfter("0", true), testing::ExitedWithCode(7), "");
}

}  // namespace

}  // namespace gpuowl::app
