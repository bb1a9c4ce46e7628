// The controls in the whole program: orders, pauses, events and -stress.
#include "app/program.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/errors.h"
#include "base/os.h"
#include "control/controller.h"
#include "control/live.h"
#include "control/notifier.h"
#include "control/orders.h"
#include "status/health.h"
#include "work/locks.h"
#include "work/pool.h"

namespace gpuowl::control {

namespace {

namespace fs = std::filesystem;

class Controlled : public Program {
 protected:
  [[nodiscard]] LiveState live() const { return readLive(liveFile(root)).value_or(LiveState()); }
  [[nodiscard]] bool isUnderWay() const { return !live().workers.empty() && live().workers[0].task.iteration > 0; }

  void putScript(const std::string& name, const std::string& body) const {
    put(name, "#!/bin/sh\n" + body + '\n');
    fs::permissions(root / name, fs::perms::owner_all);
  }

  [[nodiscard]] std::vector<nlohmann::json> events() const {
    std::vector<nlohmann::json> all;
    const std::string text = get("events");
    for (const std::string_view line : split(text, '\n')) {
      if (!line.empty()) { all.push_back(nlohmann::json::parse(line)); }
    }
    return all;
  }

  [[nodiscard]] std::multiset<std::string> eventNames() const {
    std::multiset<std::string> names;
    for (const nlohmann::json& event : events()) { names.insert(event.at("event").get<std::string>()); }
    return names;
  }
};

TEST_F(Controlled, PausesSavedResumesAndFinishesOnlyTheTaskUnderWay) {
  put("worktodo.txt", "PRP=21701\nPRP=127\n");
  Running run = start({"-throttle", "40", "-proof", "2"});
  ASSERT_TRUE(eventually([&] { return isUnderWay(); }));
  EXPECT_TRUE(giveOrder(root, Order::pause).starts_with("gpuowl is paused"));
  EXPECT_TRUE(live().paused && !listFolder("21701").empty());
  EXPECT_TRUE(giveOrder(root, Order::finish).ends_with("but is paused until -resume"));
  EXPECT_FALSE(has("results.txt"));
  EXPECT_EQ(giveOrder(root, Order::resume), "gpuowl goes on");
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_EQ(reported("status"), Words{"P"});
  EXPECT_EQ(reported("error-code"), Words{"00000000"});
  EXPECT_EQ(get("worktodo.txt"), "PRP=127\n");
}

TEST_F(Controlled, SavesAndExitsWhenItsTimeIsUp) {
  put("worktodo.txt", "PRP=216091\n");
  EXPECT_EQ(gpuowl({"-maxTime", "1s", "-throttle", "20"}), 0);
  EXPECT_FALSE(listFolder("216091", "216091").empty() || has("results.txt"));
  for (const std::string slip : {"90", "0m", "1h30", "m", "-1h"}) { EXPECT_EQ(gpuowl({"-maxTime", slip}), 2) << slip; }
}

TEST_F(Controlled, GivesAPoolsOrderToEveryWorkerEvenOutOfReach) {
  fs::create_directories("pool");
  put("pool/worktodo.txt", "PRP=216091\nPRP=216103\n");
  const auto worker = [&](const std::string& name) {
    return spawn({"-dir", name, "-pool", pathText(root / "pool"), "-throttle", "10", "-maxTime", "2m"});
  };
  const pid_t near = worker("near"), far = worker("far");
  EXPECT_TRUE(eventually([&] { return status::checkUp("pool").text == "healthy: 2 running"; }));
  EXPECT_TRUE(giveOrder("pool", Order::pause).find("near on ") != std::string::npos);
  EXPECT_TRUE(readLive(liveFile("near"))->paused && readLive(liveFile("far"))->paused);

  // Its record now names a folder that only its own machine has.
  for (const work::PoolWorker& listed : work::poolWorkers("pool")) {
    if (listed.folder.filename() != "far") { continue; }
    put(pathText(listed.record), replaced(get(pathText(listed.record)), "/far", "/elsewhere"));
  }
  EXPECT_EQ(std::ranges::count(work::poolWorkers("pool"), false, &work::PoolWorker::isInReach), 1);
  EXPECT_EQ(gpuowl({"-pool", "pool", "-stop"}), 0);
  EXPECT_EQ(exitCode(near), 0);
  EXPECT_EQ(exitCode(far), 0);
  EXPECT_EQ(gpuowl({"-dir", "pool", "-health"}), 1);
}

// With GMP a test is safe anyway, for another reason.
TEST_F(Controlled, RunsLlSafelyUntilTheCardHasBeenCleanForAMonth) {
  const auto isDistrusted = [&](const std::string& exponent) {
    EXPECT_EQ(gpuowl({"-ll", exponent}), 0);
    return static_cast<bool>(said(exponent + " runs as -llsafe, at about twice the cost, because this card has had"));
  };
  EXPECT_FALSE(isDistrusted("1009"));
  EXPECT_EQ(gpuowl({"-prp", "4001", "-inject", "500"}), 0);
  EXPECT_TRUE(isDistrusted("1013"));
  put("card-errors.txt", "2020" + get("card-errors.txt").substr(4));
  EXPECT_FALSE(isDistrusted("1019"));
}

// The program waits for a file, so each call lasts until the test lets it go.
TEST_F(Controlled, TellsABurstOfFindsAFewAtATimeAndKeepsThoseThatAStopCutsOff) {
  putScript("tell", "cat >> events; until [ -e go ] || [ ! -e tell ]; do sleep 0.05; done");
  std::string work;
  for (int i = 0; i < 40; ++i) { work += "Factor=11,1,5\n"; }
  put("worktodo.txt", work);
  const auto calls = [&] { return std::ranges::count(get("events"), '\n'); };
  Running run = start({"-notify", "tell"});
  ASSERT_TRUE(eventually([&] { return calls() >= 16; }));
  requestStop();
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_EQ(calls(), 16);
  resetStop();
  put("go", "");
  EXPECT_EQ(gpuowl({"-notify", "tell"}), 0);
  EXPECT_TRUE(eventually([&] { return calls() >= 40 && eventNames().count("factor") == 40; }));
}

// A restart is imitated by a stop, and a start with the variable that it sets.
TEST_F(Controlled, KeepsItsOrdersAcrossARestart) {
  put("worktodo.txt", "PRP=21701\nPRP=127\n");
  Running before = start({"-throttle", "20", "-proof", "0"});
  ASSERT_TRUE(eventually([&] { return isUnderWay(); }));
  giveOrder(root, Order::pause);
  giveOrder(root, Order::finish);
  requestStop();
  EXPECT_EQ(before.code.get(), 0);

  resetStop();
  setenv("GPUOWL_RESTARTS", "1", 1);
  Running after = start({"-proof", "0"});
  EXPECT_TRUE(eventually([&] { return live().paused && !live().ended; }));
  giveOrder(root, Order::resume);
  EXPECT_EQ(after.code.get(), 0);
  EXPECT_EQ(gpuowl(), 0) << "a worker that had left takes no line";
  unsetenv("GPUOWL_RESTARTS");
  EXPECT_EQ(get("worktodo.txt"), "PRP=127\n");
}

TEST_F(Controlled, FinishesAfterARestartATaskThatLackedOnlyItsProof) {
  put("worktodo.txt", "PRP=127\nPRP=521\n");
  LiveState before;
  before.finishing = true;
  LiveTask& task = before.workers.emplace_back().task;
  task.modulus = {127};
  task.percent = 100;
  writeLive(liveFile(root), before);
  setenv("GPUOWL_RESTARTS", "1", 1);
  EXPECT_EQ(gpuowl(), 0);
  unsetenv("GPUOWL_RESTARTS");
  EXPECT_EQ(get("worktodo.txt"), "PRP=521\n");
}

TEST_F(Controlled, StopsSavedAndIgnoresOrdersToAnEarlierRun) {
  put(".gpuowl.stop", "");
  Running run = start({"-prp", "216091"});
  ASSERT_TRUE(eventually([&] { return isUnderWay(); }));
  EXPECT_FALSE(stopRequested());
  put("config.txt", "-nonsense\n");
  EXPECT_EQ(std::system("'" GPUOWL_PROGRAM "' -stop"), 0);  // a stop request would end an order of this process too
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_TRUE(said("stopped and saved at"));
  EXPECT_EQ(gpuowl({"-pause"}), 2);
  EXPECT_TRUE(said("no gpuowl is running in"));
  EXPECT_FALSE(has(".gpuowl.pause") || has(".gpuowl.stop"));
}

TEST_F(Controlled, TakesNoLineOutsideItsHoursAndStillObeysFinish) {
  const int hour = os::localTime(std::time(nullptr)).tm_hour;
  put("pool/worktodo.txt", "PRP=127\n");
  Running run = start({"-pool", "pool", "-hours", fmt::format("{}-{}", (hour + 3) % 24, (hour + 4) % 24)});
  ASSERT_TRUE(eventually([&] { return live().paused; }));
  EXPECT_TRUE(said(fmt::format("pausing until {:02}:00, by -hours", (hour + 3) % 24)));
  giveOrder(root, Order::finish);
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_EQ(get("pool/worktodo.txt"), "PRP=127\n");
}

TEST_F(Controlled, PausesWhileANamedProgramRuns) {
  const std::string name = fmt::format("Game{}", getpid());
  putScript(name, "touch started; sleep 60");
  os::Child game(root / name, {}, {.folder = root});
  ASSERT_TRUE(eventually([&] { return has("started"); }));
  Running run = start({"-prp", "127", "-pauseWhile", "nothing-else," + lowerCase(name) + ".exe"});
  EXPECT_TRUE(eventually([&] { return live().paused; }));
  EXPECT_FALSE(has("results.txt"));
  game.kill();
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_EQ(reported("status"), Words{"P"});
}

TEST_F(Controlled, SaysThatMaxTempNeedsASensor) {
  EXPECT_EQ(gpuowl({"-prp", "127", "-maxTemp", "80C"}), 0);
  EXPECT_TRUE(said("-maxTemp has no effect: the CPU tells no temperature"));
}

TEST_F(Controlled, NotifiesOfEachEventAsDataAndNeverThroughAShell) {
  const std::string program = "tell me; $(touch pwned)", user = "`touch pwned`";
  putScript(program, "test $# = 0 && cat >>events");
  put("worktodo.txt", "PRP=9689\nPRP=11\nPminus1=1,2,9697,-1,300,10000\n");
  EXPECT_EQ(gpuowl({"-notify", program, "-user", user, "-inject", "5000", "-proof", "0"}), 0);
  ASSERT_TRUE(eventually([&] { return eventNames().size() >= 5; }));
  EXPECT_EQ(eventNames(), (std::multiset<std::string>{"error", "prime", "result", "factor", "idle"}));
  for (const nlohmann::json& event : events()) {
    EXPECT_EQ(event.at("device"), "the CPU");
    if (event.at("event") != "factor") { continue; }
    EXPECT_EQ(event.at("message"), "2^9697 - 1 has the factor 724126946527 (40 bits)");
    EXPECT_EQ(event.at("result").at("user"), user);
  }
  EXPECT_FALSE(has("pwned"));
}

TEST_F(Controlled, WorksOnWhenTheNotifiedProgramHangsFailsOrIsMissing) {
  putScript("hangs", "cat >>events; for i in $(seq 600); do test -e hangs && sleep 0.1; done");
  putScript("fails", "exit 7");
  for (const char* program : {"hangs", "fails", "missing/program"}) {
    put("worktodo.txt", "PRP=11\nPRP=127\n");
    EXPECT_EQ(gpuowl({"-notify", program}), 0);
  }
  EXPECT_EQ(reported("status").size(), 6);
  EXPECT_TRUE(eventually([&] { return eventNames().size() == 3; }));
  EXPECT_TRUE(said("fails failed with code 7"));
  EXPECT_TRUE(said("missing/program cannot be run"));
}

TEST_F(Controlled, KeepsAFindUntilTheNotifiedProgramCanStart) {
  put("worktodo.txt", "PRP=127\n");
  Running run = start({"-notify", "./tell", "-wait"});
  EXPECT_TRUE(eventually([&] { return has(".gpuowl.events"); })) << "before the exit, which may be a crash";
  requestStop();
  EXPECT_EQ(run.code.get(), 0);
  resetStop();
  EXPECT_EQ(gpuowl({"-notify", "./tell"}), 0);
  putScript("tell", "cat >>events");
  EXPECT_EQ(gpuowl({"-notify", "./tell"}), 0);
  EXPECT_TRUE(eventually([&] { return eventNames() == std::multiset<std::string>{"idle", "prime"}; }));
  EXPECT_FALSE(has(".gpuowl.events"));
}

TEST_F(Controlled, SaysAtTheStartThatTheNotifiedProgramCannotRun) {
  put("plain", "#!/bin/sh\n");
  for (const char* program : {"true", "plain", "true with arguments"}) { const Notifier notifier(program, root); }
  EXPECT_EQ(linesLogged(), 2);
  EXPECT_TRUE(said("/plain is no program") && said("true with arguments is no program"));
}

TEST_F(Controlled, APauseThatHasNotHappenedIsAFailure) {
  const work::FolderLock lock(root);
  Controller controller({}, root, Controller::Role::ownsFolder, {{"a card", "id", ""}});
  controller.governor(0).began({.modulus = {127}});
  EXPECT_THROW(giveOrder(root, Order::pause, 0), DeviceError);
  EXPECT_TRUE(live().pauseOrdered);
}

TEST_F(Controlled, KnowsTheScriptsThatTheSystemWillNotRun) {
  put("bare", "echo\n");
  put("windows", "#!/bin/sh\r\necho\r\n");
  fs::create_directory("folder");
  for (const char* name : {"bare", "windows", "folder"}) {
    fs::permissions(name, fs::perms::owner_all);
    EXPECT_FALSE(os::isRunnable(root / name)) << name;
  }
}

TEST_F(Controlled, WarnsByTheCardsNameWhenItsErrorsMountUp) {
  for (const char* exponent : {"1279", "2203", "2281"}) {
    EXPECT_FALSE(said("rising"));
    EXPECT_EQ(gpuowl({"-prp", exponent, "-inject", "500"}), 0);
  }
  EXPECT_TRUE(said("Warning: the CPU has had 3 errors, 3 in the last day. The rate is rising"));
}

TEST_F(Controlled, StressPassesASoundEngineAndFailsOnOneFlippedBit) {
  EXPECT_EQ(gpuowl({"-stress", "0.003", "-prp", "9697"}), 0);
  EXPECT_TRUE(said("the CPU is sound"));
  EXPECT_TRUE(listFolder(".").empty());
  for (const char* iteration : {"1", "100", "1e15"}) {
    EXPECT_EQ(gpuowl({"-stress", "0.003", "-prp", "9697", "-inject", iteration}), 1) << iteration;
  }
  EXPECT_TRUE(said("the CPU is NOT sound"));
  EXPECT_TRUE(has("card-errors.txt"));
  EXPECT_EQ(gpuowl({"-stress", "0.003", "-prp", "9697", "-inject"}), 1);
  EXPECT_EQ(gpuowl({"-fft", "fp64:auto", "-stress", "0.003", "-prp", "127"}), 2);  // the CPU would answer for the card
}

}  // namespace

}  // namespace gpuowl::control
