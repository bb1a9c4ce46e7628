// Several workers: pools, taking over from a dead worker, and a card that fails.
#include "work/fleet.h"
#include "base/errors.h"
#include "base/os.h"
#include "formats/work_line.h"
#include "work/line_move.h"
#include "work/pool.h"
#include "work/reclaim.h"
#include "work/worker.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

TEST_F(Fleet, ACertFromThePoolUsesThePoolsStartFile) {
  put("pool/worktodo.txt", "Cert=1,2,5003,-1,100\n");
  put("pool/M5003.cert", toBytes(5, residueBytes({5003})));
  put("a/M5003.cert", toBytes(7, residueBytes({5003})));
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(reported("sha3-hash", "pool/results.txt"), Words{certHash(5003, 5, 100)});
  EXPECT_EQ(get("a/M5003.cert.old"), toBytes(7, residueBytes({5003})));
}

TEST_F(Fleet, ALineThatIsRefusedGoesBackToThePoolAndHidesNoOther) {
  put("pool/worktodo.txt", "Cert=1,2,521,-1,10\nPRP=1279\n");
  put("pool/M521.cert", toBytes(0, residueBytes({521})));
  EXPECT_EQ(gpuowl(in("a")), 2);
  EXPECT_EQ(allReported(), Words{"1279"});
  EXPECT_EQ(get("pool/worktodo.txt"), "Cert=1,2,521,-1,10\n");
  EXPECT_TRUE(has("pool/M521.cert") && !has("a/M521.cert"));
}

TEST_F(Fleet, ForgetsAWorkerThatLeftNoWorkADayAgoUntilItComesBack) {
  put("pool/worktodo.txt", "Test=7\n");
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(gpuowl(in("b")), 0);
  ASSERT_EQ(poolWorkers("pool").size(), 2);
  fs::last_write_time(poolWorkers("pool")[0].record, fs::file_time_type::clock::now() - std::chrono::hours(25));
  EXPECT_EQ(gpuowl(in("b")), 0);
  EXPECT_EQ(poolWorkers("pool").size(), 1);
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(poolWorkers("pool").size(), 2);
}

TEST_F(Fleet, AResultGoesBesideTheFileThatItsLineCameFrom) {
  put("pool/worktodo.txt", "Test=7\n");
  put("pool/worktodo-0.txt", "Test=1009\n");
  put("pool/worktodo-1.txt", "Test=13\n");
  put("pool/gpuowl-1.log", "");
  put("a/worktodo.txt", "Test=5\n");
  EXPECT_EQ(gpuowl(in("a", {"-iters", "500"})), 0);
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(reported("exponent", "a/results.txt"), Words{"5"});
  EXPECT_EQ(reported("exponent", "pool/results.txt"), Words{"7"});
  EXPECT_EQ(reported("exponent", "pool/results-0.txt"), Words{"1009"});
  EXPECT_EQ(get("a/worktodo.txt"), "");
  EXPECT_TRUE(said("worktodo-1.txt is not read"));
}

// AutoPrimeNet closes the assignment that a result names, unless it sees the line.
TEST_F(Fleet, AResultThatDoesNotEndItsLineNamesNoAssignment) {
  const std::string aid(32, 'A');
  put("pool/worktodo.txt", "B1=20,B2=100;Test=" + aid + ",521,20,0\n");
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(reported("worktype", "pool/results.txt"), Words({"PM1", "LL"}));
  EXPECT_EQ(reported("aid", "pool/results.txt"), Words{aid});
}

TEST_F(Fleet, TakesOverAWorkerThatIsNotRunningBeforeANewLine) {
  put("pool/worktodo-0.txt", "PRP=9697\nTest=11\n");
  put("pool/config.txt", "-proof 3");
  EXPECT_EQ(gpuowl(in("dead", {"-iters", "8000"})), 0);
  put("dead/worktodo.add", "Test=13\n");
  EXPECT_EQ(gpuowl(in("heir", {"-iters", "2500"})), 0);
  EXPECT_EQ(reported("exponent", "pool/results-0.txt"), Words({"9697", "11"}));
  EXPECT_EQ(reported("md5", "pool/results-0.txt"), Words{"9adc38b48db1d428079171d1e30e25e4"});  // by Python
  EXPECT_EQ(get("dead/worktodo.txt"), "Test=13\n") << "a line of its own that has not begun stays";
}

TEST_F(Fleet, MfaktcsSettingsNameTheFilesOfTheirOwnFolder) {
  put("pool/mfaktc.ini", "WorkFile=list.txt\nJSONResultsFile=out.txt\n");
  put("pool/list.txt", "Test=7\nTest=13\n");
  put("b/mfaktc.ini", "JSONResultsFile=own.txt\n");
  put("b/worktodo.txt", "Test=5\n");
  EXPECT_EQ(gpuowl(in("b")), 0);
  put("pool/list.txt", "Test=17\n");
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(reported("exponent", "pool/out.txt"), Words({"7", "13", "17"}));
  EXPECT_EQ(reported("exponent", "b/own.txt"), Words{"5"});
  EXPECT_FALSE(has("a/out.txt") || has("a/list.txt"));
}

TEST_F(Fleet, TakesOverAWorkFileOfAnotherName) {
  put("pool/worktodo.txt", "Test=1009\n");
  put("dead/other.ini", "WorkFile=mine.txt\n");
  EXPECT_EQ(gpuowl(in("dead", {"-iters", "900", "-i", "other.ini"})), 0);
  EXPECT_NE(get("dead/mine.txt").find("Test=1009"), std::string::npos);
  EXPECT_EQ(poolWorkers("pool").at(0).lines, Words{"Test=1009"});
  EXPECT_EQ(gpuowl(in("heir", {"-iters", "200"})), 0);
  EXPECT_EQ(reported("exponent", "pool/results.txt"), Words{"1009"});
}

TEST_F(Fleet, AWorkerHasTheNameButNotTheCardsThatThePoolJoinedWith) {
  put("pool/config.txt", "-join owl -device 7 -workers 2  # from -join, which rewrites this line\n");
  put("pool/worktodo.txt", "Test=7\n");
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(reported("user", "pool/results.txt"), Words{"owl"});
  EXPECT_FALSE(has("a/gpuowl-1.log"));
}

TEST_F(Fleet, TakesOverAWorkerOfRelease2ButNoneThatRunsOrHasAClient) {
  for (const auto& [folder, exponent] : {std::pair{"old", "1009"}, {"busy", "1013"}, {"alone", "1019"}}) {
    put(fs::path(folder) / "worktodo.txt", fmt::format("Test={}\n", exponent));
    EXPECT_EQ(gpuowl({"-dir", folder, "-iters", "900"}), 0);
  }
  put("pool/.gpuowl.workers", fmt::format("{0}/old\n{0}/busy\n{0}/alone\n{0}/gone\n", pathText(root)));
  put("alone/prime.ini", "gpuowl = True");
  const FolderLock theirs("busy");
  EXPECT_EQ(gpuowl(in("heir", {"-iters", "200"})), 0);
  EXPECT_EQ(reported("exponent", "pool/results.txt"), Words{"1009"});
  EXPECT_EQ(allReported(), Words{"1009"});
}

TEST_F(Fleet, HealsWithALineRunOnceWhereverTheHeirDies) {
  crashEverywhere(
      in("heir"),
      [&] {
        put("pool/worktodo.txt", "Test=101\n");
        fs::create_directory("heir");
        gpuowl(in("dead", {"-iters", "50"}));
      },
      [&] {
        for (const char* folder : {"third", "dead", "heir"}) {
          EXPECT_EQ(gpuowl(in(folder)), 0);
          EXPECT_EQ(allReported(), Words{"101"}) << folder;
        }
      });
}

TEST_F(Fleet, ThePoolKnowsWhoHoldsALineInAFolderOutOfReach) {
  const std::string line = "Test=" + std::string(32, 'A') + ",1009";
  put("pool/worktodo.txt", line + '\n');
  EXPECT_EQ(gpuowl(in("far", {"-iters", "500"})), 0);
  fs::rename("far", "unmounted");
  const PoolWorker worker = poolWorkers(root / "pool").at(0);
  EXPECT_EQ(std::tie(worker.folder, worker.isInReach, worker.host, worker.lines),
            std::tuple(root / "far", false, os::hostName(), Words{line}));
  testing::internal::CaptureStdout();
  EXPECT_EQ(gpuowl({"-dir", "pool", "-status"}), 0);
  const std::string status = testing::internal::GetCapturedStdout();
  EXPECT_NE(status.find(os::hostName() + "  the CPU  not running      1009    LL  49.65%"), std::string::npos)
      << status;
  EXPECT_NE(status.find("far is out of reach"), std::string::npos);

  put("pool/worktodo.txt", line + '\n');  // an editor's older copy
  EXPECT_EQ(gpuowl(in("far")), 0) << "the same path on another machine";
  EXPECT_EQ(allReported(), Words());
  EXPECT_EQ(gpuowl(in("unmounted")), 0);
  EXPECT_EQ(allReported(), Words{"1009"});
  EXPECT_EQ(get("pool/worktodo.txt"), "");
}

TEST_F(Fleet, ReadsAWorkersRecordOfVersion1) {
  put("pool/.gpuowl.worker-00112233445566ff", "gpuowl pool worker 1\nattic\nnode1\nTest=11\n");
  put("pool/node1/.gpuowl.id", "00112233445566ff");
  const PoolWorker worker = poolWorkers(root / "pool").at(0);
  EXPECT_EQ(std::tie(worker.folder, worker.isInReach, worker.host, worker.lines),
            std::tuple(root / "pool/node1", true, "attic", Words{"Test=11"}));
}

TEST_F(Fleet, GoesOnFromTheSavefilesThatARunInThePoolsFolderLeft) {
  put("pool/worktodo.txt", "PRP=2213\n");
  put("pool/config.txt", "-proof 3");
  EXPECT_EQ(gpuowl({"-dir", "pool", "-tmpDir", "tmp", "-iters", "2000"}), 0);
  EXPECT_EQ(gpuowl(in("a", {"-iters", "1000"})), 0);
  EXPECT_EQ(reported("power", "pool/results.txt"), Words{"3"}) << log();
  EXPECT_FALSE(has("pool/2213"));
}

TEST_F(Fleet, SavefilesStayInThePoolOnlyWhileItsOwnWorkerIsOnThatVeryExponent) {
  put("pool/worktodo.txt", "PRP=2213\n");
  EXPECT_EQ(gpuowl({"-dir", "pool", "-proof", "3", "-iters", "2000"}), 0);
  fs::create_directory("a");
  const Task task = parseWorkLine("PRP=2213").value();
  const FolderLock theirs("pool");
  theirs.showLinesInHand("Test=2213\n");
  EXPECT_EQ(filesMovedFromPool(task, "pool", "a"), MovedFiles::startFile);
  theirs.showLinesInHand("Test=22133\n");
  EXPECT_EQ(filesMovedFromPool(task, "pool", "a"), MovedFiles::everything);
}

TEST_F(Fleet, LeavesTheLineThatThePoolsOwnWorkerIsRunning) {
  put("pool/worktodo.txt", "Test=11\nTest=13\n");
  const FolderLock theirs("pool");
  theirs.showLinesInHand("Test=11\n");
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(allReported(), Words{"13"});
}

TEST_F(Fleet, WorkersThatShareATmpDirKeepEachOthersProofResidues) {
  put("pool/config.txt", "-proof 3 -tmpDir ../scratch");
  put("pool/worktodo.txt", "PRP=2213\nPRP=2213\n");
  EXPECT_EQ(gpuowl(in("slow", {"-iters", "2000"})), 0);
  {
    const FolderLock running("slow");
    EXPECT_EQ(gpuowl(in("fast")), 0);
  }
  EXPECT_EQ(gpuowl(in("slow")), 0);
  EXPECT_EQ(reported("power", "pool/results.txt"), Words({"3", "3"})) << log();
  EXPECT_FALSE(has("scratch/2213"));
}

TEST_F(Fleet, ReclaimGoesOnFromTheSavefilesAndProofResiduesOfADeadWorker) {
  for (const Words& residues : {Words(), Words{"-tmpDir", "tmp"}, Words{"-tmpDir", pathText(root / "scratch")}}) {
    for (const fs::path& path : listFolder(root)) { fs::remove_all(path); }
    for (const char* folder : {"dead/tmp", "scratch"}) { fs::create_directories(folder); }
    put("pool/worktodo.txt", "PRP=9697\n");
    put("dead/config.txt", "-proof 3 -iters 8000");
    EXPECT_EQ(gpuowl(in("dead", residues)), 0);
    put("dead/worktodo-1.add", "Test=11\n");
    EXPECT_EQ(gpuowl(in("heir", {"-reclaim", pathText(root / "dead"), "-proof", "3", "-iters", "2500"})), 0);
    EXPECT_EQ(reported("md5", "pool/results.txt"), Words{"9adc38b48db1d428079171d1e30e25e4"});  // by Python
    EXPECT_EQ(gpuowl(in("dead")), 0);
    EXPECT_EQ(allReported(), Words({"11", "9697"}));
    EXPECT_FALSE(has("dead/9697") || has("dead/tmp/9697/proof") || has("scratch/9697"));
  }
}

TEST_F(Fleet, ReclaimKeepsSavefilesApartFromThoseOfOtherWorkOnTheExponent) {
  EXPECT_EQ(gpuowl(in("heir", {"-pm1", "9689", "-B1", "100", "-B2", "1000"})), 0);  // its run is kept
  put("dead/worktodo.txt", "B1=2000,B2=3000;Pfactor=1,2,9689,-1,20,2\n");
  EXPECT_EQ(gpuowl(in("dead", {"-iters", "2000"})), 0);
  EXPECT_EQ(gpuowl(in("heir", {"-reclaim", pathText(root / "dead"), "-iters", "1500"})), 0);
  EXPECT_EQ(reported("B1", "pool/results.txt"), Words{"2000"});
  EXPECT_EQ(get("heir/pm1-9689/owner.txt"), "Pminus1\n");

  const std::string line = "Pminus1=1,2,9689,-1,2000,3000\n";
  put("dead/worktodo.txt", line);
  EXPECT_EQ(gpuowl(in("dead", {"-iters", "2000"})), 0);
  EXPECT_EQ(gpuowl(in("heir", {"-reclaim", pathText(root / "dead"), "-iters", "1500"})), 0);
  EXPECT_EQ(reported("B1", "pool/results.txt"), Words({"2000", "2000"}));
  EXPECT_TRUE(has("heir/pm1-9689/earlier-1/9689-000001000.pm1"));
}

TEST_F(Fleet, ReclaimBringsTheTrialFactoringThatComesBeforeATest) {
  const std::string line = "PRP=1,2,100000007,-1,75,0", checkpoint = "M100000007_75-76_4620.ckp";
  put("dead/worktodo.txt", line);
  put("dead/" + checkpoint, "saved");
  WorkSettings settings;
  settings.reclaim = "dead";
  reclaim(settings, "worktodo.txt");
  EXPECT_EQ(get("worktodo.txt") + get(checkpoint), line + "\nsaved");
}

TEST_F(Fleet, ReclaimRefusesAWorkerThatRuns) {
  put("busy/worktodo.txt", "Test=11\n");
  const FolderLock theirs("busy");
  EXPECT_EQ(gpuowl(in("heir", {"-reclaim", pathText(root / "busy")})), 5);
  EXPECT_EQ(gpuowl(in("heir", {"-reclaim", pathText(root / "pool")})), 2);
  EXPECT_EQ(get("busy/worktodo.txt"), "Test=11\n");
}

TEST_F(Fleet, ReclaimRunsALineOnceWhereverEitherWorkerDies) {
  const Words reclaiming = in("heir", {"-reclaim", pathText(root / "dead")});
  const auto setUp = [&] {
    put("pool/worktodo.txt", "Test=101\n");
    for (const char* folder : {"dead", "heir"}) { fs::create_directory(folder); }
  };
  const auto ranOnce = [&](const std::vector<Words>& restarts) {
    for (const Words& arguments : restarts) { EXPECT_EQ(gpuowl(arguments), 0); }
    EXPECT_EQ(allReported(), Words{"101"});
  };
  crashEverywhere(in("dead"), setUp, [&] { ranOnce({reclaiming, in("dead")}); });
  crashEverywhere(
      reclaiming,
      [&] {
        setUp();
        gpuowl(in("dead", {"-iters", "50"}));
      },
      [&] {
        ranOnce({in("dead"), in("heir")});
      });
}

// Hears a worker's events, and can fail its card or hold it back.
struct Witness : Observer {
  void began(const Task& task) override {
    if (fails(task)) { throw DeviceError("the card is gone"); }
    events += fmt::format("began {}, ", task.modulus);
  }
  void recorded(const Result& result, const std::string& /*resultLine*/) override {
    events += result.prime ? "prime, " : "result, ";
    ++results;
  }
  void idle() override { events += "idle"; }
  void failed(std::string_view cause) override { events += fmt::format("{}, ", cause); }
  void betweenTasks() override { holdBack(); }
  [[nodiscard]] bool wantsFinish() const override { return results == finishAfter; }

  std::function<bool(const Task&)> fails = [](const Task&) { return false; };
  std::function<void()> holdBack = [] {};
  int finishAfter = -1;
  std::string events;
  std::atomic<int> results = 0;
};

ExitCode runWatched(const std::vector<Witness*>& witnesses, const fs::path& pool = {}) {
  WorkSettings settings;
  settings.pool = pool;
  std::vector<WorkerSetup> setups;
  for (Witness* witness : witnesses) {
    setups.emplace_back().observer = witness;
    setups.back().engine.fft = "gmp";
  }
  return runWorkers(FolderLock("."), settings, setups);
}

TEST_F(Fleet, AnObserverHearsOfEachStepAndCanEndTheRunBetweenTasks) {
  put("worktodo.txt", "Test=11\nTest=13\n");
  Witness first;
  first.finishAfter = 1;
  EXPECT_EQ(runWatched({&first}), ExitCode::done);
  EXPECT_EQ(first.events, "began 11, result, ");
  Witness second;
  EXPECT_EQ(runWatched({&second}), ExitCode::done);
  EXPECT_EQ(second.events, "began 13, prime, idle");
}

TEST_F(Fleet, ATestThatIsTooLargeHidesOnlyLargerWorkOfItsKind) {
  put("pool/worktodo.txt", "Test=101\nTest=103\nFactor=107,10,12\nTest=11\n");
  Witness small;
  small.fails = [](const Task& task) { return task.modulus.exponent == 101 ? throw TooLarge("too large") : false; };
  EXPECT_EQ(runWatched({&small}, "pool"), ExitCode::badInput);
  EXPECT_EQ(reported("exponent", "pool/results.txt"), Words({"107", "11"}));
  EXPECT_EQ(get("pool/worktodo.txt"), "Test=103\nTest=101\n");
}

TEST_F(Fleet, ALineThatKilledItsWorkerDoesNotHaltItsHeir) {
  put("pool/worktodo.txt", "Test=1009\nTest=11\n");
  EXPECT_EQ(gpuowl(in("dead", {"-iters", "500"})), 0);
  Witness heir;
  heir.fails = [](const Task& task) { return task.modulus.exponent == 1009; };
  EXPECT_EQ(runWatched({&heir}, "pool"), ExitCode::done);
  EXPECT_EQ(allReported(), Words{"11"});
  EXPECT_TRUE(has("dead/ll-1009") && get("dead/worktodo.txt").ends_with("\nTest=1009\n"));
}

TEST_F(Fleet, FinishingEndsTheLineAndNotOnlyItsStep) {
  put("worktodo.txt", "B1=20,B2=100;Test=521,20,0\nTest=11\n");
  struct : Witness {
    void ended() override { hasStepped = true; }
    [[nodiscard]] bool wantsFinish() const override { return hasStepped; }
    bool hasStepped = false;
  } witness;
  EXPECT_EQ(runWatched({&witness}), ExitCode::done);
  EXPECT_EQ(reported("worktype"), Words({"PM1", "LL"}));
  EXPECT_EQ(get("worktodo.txt"), "Test=11\n");
}

TEST_F(Fleet, AFaultOfTheProgramIsNotBlamedOnTheCard) {
  put("worktodo-0.txt", "Test=11\n");
  Witness faulty;
  Witness other;
  faulty.fails = [](const Task&) -> bool { throw std::logic_error("oops"); };
  other.holdBack = [&] { eventually([&] { return said("oops"); }); };
  EXPECT_EQ(runWatched({&faulty, &other}), ExitCode::programFault);
  EXPECT_TRUE(said("a fault in gpuowl itself") && !said("trying the device again"));
}

TEST_F(Fleet, AFailedCardIsTriedAgainWhileAnotherWorks) {
  put("worktodo-0.txt", "Test=11\n");
  Witness flaky;
  Witness busy;
  flaky.fails = [tries = 0](const Task&) mutable { return ++tries == 1; };
  busy.holdBack = [&] { eventually([&] { return flaky.results == 1; }); };
  EXPECT_EQ(runWatched({&flaky, &busy}), ExitCode::done);
  EXPECT_EQ(flaky.events, "the card is gone, began 11, result, idle");
}

TEST_F(Fleet, OthersRunTheLinesOfACardThatStaysBrokenButAreNotHaltedByThem) {
  put("worktodo-0.txt", "Test=11\nTest=13\n");
  Witness broken;
  Witness sound;
  std::atomic<int> tries = 0;
  broken.fails = [&](const Task&) { return ++tries > 0; };
  broken.holdBack = [&] { eventually([&] { return tries == 0 || sound.results == 1; }); };
  sound.fails = [](const Task& task) { return task.modulus.exponent == 11; };
  sound.holdBack = [&] { eventually([&] { return said("trying the device again"); }); };
  EXPECT_EQ(runWatched({&broken, &sound}), ExitCode::deviceFailed);
  EXPECT_EQ(reported("exponent", "results-0.txt"), Words{"13"});
  EXPECT_EQ(get("worktodo-0.txt"), "Test=11\n");
}

}  // namespace

}  // namespace gpuowl::work
