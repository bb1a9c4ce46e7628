#include "app/restart.h"

#include "app/program.h"
#include "base/errors.h"
#include "control/controller.h"
#include "device/device.h"

namespace gpuowl::app {

namespace {

using Restart = Program;

// An imitation, by a device that no worker uses.
void refuseProcess() {
  const device::Device card({}, []() -> std::shared_ptr<device::Context> { throw device::ProcessRefused("no"); });
  EXPECT_THROW(std::ignore = card.context(), DeviceLost);
}

TEST_F(Restart, SavesAllWorkAndRunsTheProgramAgainButNotForEverNorAfterAStop) {
  const auto refusedAfter = [&](const char* restarts, bool userStops = false) {
    setenv("GPUOWL_RESTARTS", restarts, 1);
    setRestBeforeRestart({});
    put("worktodo.txt", "PRP=216091\nPRP=132049\nPRP=127\n");
    Running workers = start({"-workers", "2", "-proof", "0", "-log", "1000"});
    EXPECT_TRUE(eventually([&] { return said("216091 OK") && said("132049 OK"); }));
    refuseProcess();
    EXPECT_FALSE(stopRequested());
    if (userStops || !said("starts again")) { requestStop(); }
    EXPECT_EQ(workers.code.get(), 0);
    EXPECT_TRUE(said("216091 stopped and saved") && said("132049 stopped and saved") && !said("error")) << log();
    EXPECT_EQ(allReported(), Words());
    if (!userStops) { resetStop(); }
    // The program here is this test program, which then runs no test and succeeds.
    _exit(HasFailure() ? 1 : restartIfDue({"--gtest_filter=None"}, 7));
  };
  EXPECT_EXIT(refusedAfter("2"), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(refusedAfter("3"), testing::ExitedWithCode(7), "");
  EXPECT_EXIT(refusedAfter("0", true), testing::ExitedWithCode(7), "");
}

TEST_F(Restart, HearsOrdersWhileTheDriverRecovers) {
  const auto pauseAndStop = [&] {
    put("worktodo.txt", "PRP=216091\n");
    Running worker = start({"-proof", "0"});
    EXPECT_TRUE(eventually([&] { return said("216091 OK"); }));
    refuseProcess();
    EXPECT_TRUE(eventually([&] { return said("216091 stopped and saved"); }));
    EXPECT_TRUE(control::giveOrder(root, control::Order::pause).starts_with("gpuowl is paused"));
    put(".gpuowl.stop", "");
    EXPECT_EQ(worker.code.get(), 0);
    EXPECT_TRUE(control::Inbox::allOf(root).empty());
    _exit(HasFailure() ? 1 : restartIfDue({"--gtest_filter=None"}, 7));
  };
  EXPECT_EXIT(pauseAndStop(), testing::ExitedWithCode(7), "");
}

TEST_F(Restart, AnOrderBetweenTheTwoProcessesWaitsForTheSecond) {
  control::Controller({}, root, control::Controller::Role::ownsFolder, {}).evacuate();
  auto answer = std::async(std::launch::async, [&] { return control::giveOrder(root, control::Order::finish); });
  ASSERT_TRUE(eventually([&] { return has(".gpuowl.finish"); }));
  EXPECT_EQ(gpuowl({"-wait"}), 0);
  EXPECT_NO_THROW(answer.get());
}

}  // namespace

}  // namespace gpuowl::app
