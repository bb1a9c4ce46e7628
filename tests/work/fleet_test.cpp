// Several workers: pools, taking over from a dead worker, a card that fails, and a storm over all of it.
#include <csignal>
#include <map>

#include "app/program.h"
#include "base/bigint.h"
#include "base/errors.h"
#include "base/hash.h"
#include "formats/residue.h"
#include "formats/result_line.h"
#include "formats/work_line.h"
#include "work/line_move.h"
#include "work/pool.h"
#include "work/reclaim.h"
#include "work/worker.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

std::string certHash(u64 exponent, u64 start, u64 squarings) {
  mpz_class power = start;
  for (u64 i = 0; i < squarings; ++i) { power = reduce(power * power, exponent); }
  std::string hash = sha3(toBytes(power, residueBytes(exponent)));
  std::ranges::reverse(hash);
  return toHex(hash);
}

class Fleet : public Program {
 protected:
  Fleet() { fs::create_directory("pool"); }

  [[nodiscard]] Words in(const std::string& folder, Words more = {}) const {
    fs::create_directories(root / folder);
    more.insert(more.end(), {"-dir", folder, "-pool", pathText(root / "pool")});
    return more;
  }
};

TEST_F(Fleet, ACertFromThePoolUsesThePoolsStartFile) {
  put("pool/worktodo.txt", "Cert=1,2,5003,-1,100\n");
  put("pool/M5003.cert", toBytes(5, residueBytes(5003)));
  put("a/M5003.cert", toBytes(7, residueBytes(5003)));
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(reported("sha3-hash", "a/results.txt"), Words{certHash(5003, 5, 100)});
  EXPECT_EQ(get("a/M5003.cert.old"), toBytes(7, residueBytes(5003)));
}

TEST_F(Fleet, ALineThatIsRefusedGoesBackToThePoolAndHidesNoOther) {
  put("pool/worktodo.txt", "Cert=1,2,521,-1,10\nPRP=1279\n");
  put("pool/M521.cert", toBytes(0, residueBytes(521)));
  EXPECT_EQ(gpuowl(in("a")), 2);
  EXPECT_EQ(allReported(), Words{"1279"});
  EXPECT_EQ(get("pool/worktodo.txt"), "Cert=1,2,521,-1,10\n");
  EXPECT_TRUE(has("pool/M521.cert") && !has("a/M521.cert"));
}

TEST_F(Fleet, RunsAPoolsNumberedFilesAndSaysWhereResultsGo) {
  put("pool/worktodo-0.txt", "Test=11\n");
  put("pool/results.txt", "");
  put("pool/worktodo-1.txt", "Test=13\n");
  put("pool/gpuowl-1.log", "");
  EXPECT_EQ(gpuowl(in("a")), 0);
  EXPECT_EQ(reported("exponent", "a/results.txt"), Words{"11"});
  EXPECT_TRUE(said("add -results " + pathText(root / "pool/results.txt")));
  EXPECT_TRUE(said("worktodo-1.txt is not read"));
  EXPECT_EQ(poolWorkers(root / "pool"), std::vector{root / "a"});
}

TEST_F(Fleet, GoesOnFromTheSavefilesThatARunInThePoolsFolderLeft) {
  put("pool/worktodo.txt", "PRP=2213\n");
  put("pool/config.txt", "-proof 3");
  EXPECT_EQ(gpuowl({"-dir", "pool", "-tmpDir", "tmp", "-iters", "2000"}), 0);
  EXPECT_EQ(gpuowl(in("a", {"-iters", "1000"})), 0);
  EXPECT_EQ(reported("power", "a/results.txt"), Words{"3"}) << log();
  EXPECT_FALSE(has("pool/2213"));
}

TEST_F(Fleet, SavefilesStayInThePoolOnlyWhileItsOwnWorkerIsOnThatVeryExponent) {
  put("pool/worktodo.txt", "PRP=2213\n");
  EXPECT_EQ(gpuowl({"-dir", "pool", "-proof", "3", "-iters", "2000"}), 0);
  fs::create_directory("a");
  const Task task = parseWorkLine("PRP=2213").value();
  const FolderLock theirs("pool");
  theirs.showLinesInHand("Test=2213\n");
  EXPECT_EQ(luggageFromPool(task, "pool", "a"), Luggage::startFile);
  theirs.showLinesInHand("Test=22133\n");
  EXPECT_EQ(luggageFromPool(task, "pool", "a"), Luggage::everything);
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
  EXPECT_EQ(gpuowl(in("fast")), 0);
  EXPECT_EQ(gpuowl(in("slow")), 0);
  EXPECT_EQ(reported("power", "slow/results.txt"), Words{"3"}) << log();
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
    EXPECT_EQ(reported("md5", "heir/results.txt"), Words{"9adc38b48db1d428079171d1e30e25e4"});  // by Python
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
  EXPECT_EQ(reported("B1", "heir/results.txt"), Words({"100", "2000"}));
  EXPECT_EQ(get("heir/pm1-9689/owner.txt"), "Pminus1\n");

  const std::string line = "Pminus1=1,2,9689,-1,2000,3000\n";
  put("dead/worktodo.txt", line);
  EXPECT_EQ(gpuowl(in("dead", {"-iters", "2000"})), 0);
  EXPECT_EQ(gpuowl(in("heir", {"-reclaim", pathText(root / "dead")})), 0);
  EXPECT_TRUE(said("heir/pm1-9689 belongs to other work"));
  EXPECT_EQ(get("dead/worktodo.txt"), line);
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
    events += fmt::format("began {}, ", task.exponent);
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
  small.fails = [](const Task& task) { return task.exponent == 101 ? throw TooLarge("too large") : false; };
  EXPECT_EQ(runWatched({&small}, "pool"), ExitCode::badInput);
  EXPECT_EQ(reported("exponent"), Words({"107", "11"}));
  EXPECT_EQ(get("pool/worktodo.txt"), "Test=103\nTest=101\n");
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
  sound.fails = [](const Task& task) { return task.exponent == 11; };
  sound.holdBack = [&] { eventually([&] { return said("trying the device again"); }); };
  EXPECT_EQ(runWatched({&broken, &sound}), ExitCode::deviceFailed);
  EXPECT_EQ(reported("exponent", "results-0.txt"), Words{"13"});
  EXPECT_EQ(get("worktodo-0.txt"), "Test=11\n");
}

// Copies start with changing numbers of workers, are killed, are signalled and reclaim each other, while a writer that
// takes no lock appends to every kind of work file. STORM_SEED and STORM_STEPS choose another storm or a longer one,
// and Ctrl-C skips to the check of the results.
class Storm : public Fleet {
 protected:
  // Its tests ask for P-1 first. One test may go on from the P-1 of another, so those results are counted without AID.
  static constexpr u64 UNFACTORED = 1277;

  static u64 setting(const char* name, u64 usual) {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no other thread runs
    return text != nullptr ? toWhole(text).value() : usual;
  }

  u64 below(u64 limit) { return random() % limit; }
  template <typename Item>
  Item oneOf(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }

  void addLine() {
    const fs::path folder = oneOf({"pool", "pool", "a", "b"});
    const fs::path file = folder / oneOf({"worktodo.txt", "worktodo.txt", "worktodo.add", "worktodo-1.txt"});
    // A line in an .add file that equals a queued one would be merged with it.
    const std::string aid = file.extension() == ".add" || below(3) > 0 ? fmt::format("{:032X}", ++lastAid) : "";
    const std::string head = aid.empty() ? "" : aid + ',';
    u64 p = oneOf({101, 521, 523, 2207, 4999, 9697});
    std::string line;
    std::string answer;
    switch (below(10)) {
      case 0: do { ++lastCert;
        } while (!isPrime(lastCert));
        p = lastCert;
        put(folder / fmt::format("M{}.cert", p), toBytes(p, residueBytes(p)));
        line = fmt::format("Cert={}1,2,{},-1,200", head, p);
        answer = certHash(p, p, 200);
        break;
      case 1:
        line = fmt::format("Pminus1={}1,2,{},-1,{},3000", head, p, oneOf({100, 300}));
        answer = "P-1";
        break;
      case 2:
        line = fmt::format("Factor={}{},30,32", head, p);
        answer = "TF";
        break;
      case 3:
        p = UNFACTORED;
        line = fmt::format("B1=100,B2=1000;PRP={}1,2,{},-1,20,2", head, p);
        answer = rightAnswer(TaskKind::prp, p);
        expected.push_back(fmt::format("{}  P-1", p));
        break;
      case 4:
      case 5:
      case 6:
        line = fmt::format("Test={}{}", head, p);
        answer = rightAnswer(TaskKind::ll, p);
        break;
      default: line = fmt::format("PRP={}1,2,{},-1", head, p); answer = rightAnswer(TaskKind::prp, p);
    }
    expected.push_back(fmt::format("{} {} {}", p, aid, answer));
    std::ofstream(root / file, std::ios::app) << line + '\n';
  }

  std::string rightAnswer(TaskKind kind, u64 p) {
    std::string& answer = answers[{kind, p}];
    if (!answer.empty()) { return answer; }
    mpz_class x = kind == TaskKind::prp ? 3 : 4;
    const mpz_class modulus = mersenne(p);
    if (kind == TaskKind::prp) {
      mpz_powm(x.get_mpz_t(), x.get_mpz_t(), mpz_class(modulus - 1).get_mpz_t(), modulus.get_mpz_t());
    }
    for (u64 i = 2; kind == TaskKind::ll && i < p; ++i) { x = reduce(x * x - 2, p); }
    return answer = std::to_string(low64(x));
  }

  // Starts the copy of one folder, or strikes it if it runs.
  void disturb() {
    const std::string folder = oneOf({"a", "b"});
    pid_t& copy = copies[folder];
    if (copy != 0) {
      kill(copy, oneOf({SIGKILL, SIGKILL, SIGKILL, SIGTERM, SIGINT, SIGHUP}));
      const int code = exitCode(std::exchange(copy, 0));
      EXPECT_TRUE(code == -1 || code == 0 || code == static_cast<int>(ExitCode::folderInUse))
          << code << '\n'
          << readTail(root / folder / "gpuowl-0.log", 2000);
      ++strikes;
    }
    if (below(4) == 0) { return; }
    Words arguments = in(folder, {"-workers", oneOf({"1", "2", "3"}), "-proof", "2"});
    const std::string other = folder == "a" ? "b" : "a";
    if (copies[other] == 0) { arguments.insert(arguments.end(), {"-reclaim", pathText(root / other)}); }
    if (below(2) == 0) { arguments.emplace_back("-wait"); }
    copy = spawn(arguments);
  }

  [[nodiscard]] Words results() const {
    Words found;
    for (const fs::path& file : resultFiles()) {
      const std::string text = get(file);
      for (const std::string_view line : split(text, '\n')) {
        if (line.empty()) { continue; }
        const auto [task, result, time] = parseResultLine(line);
        const bool isFactoring = result.kind == TaskKind::pm1 || result.kind == TaskKind::tf;
        const std::string residue = result.kind == TaskKind::cert ? result.certHash : std::to_string(result.res64);
        found.push_back(fmt::format("{} {} {}", task.exponent,
                                    isFactoring && task.exponent == UNFACTORED ? "" : task.aid,
                                    isFactoring ? kindName(result.kind) : residue));
      }
    }
    return found;
  }

  [[nodiscard]] std::vector<fs::path> resultFiles() const {
    std::vector<fs::path> files;
    for (const char* folder : {"a", "b"}) {
      for (const char* suffix : {"", "-0", "-1", "-2"}) {
        files.push_back(root / folder / fmt::format("results{}.txt", suffix));
      }
    }
    return files;
  }

  std::size_t backlog() {
    for (const fs::path& file : resultFiles()) {
      const std::string added = readPart(file, bytesCounted[file], UINT64_MAX);
      bytesCounted[file] += added.size();
      resultsCounted += std::ranges::count(added, '\n');
    }
    return expected.size() - std::min(expected.size(), resultsCounted);
  }

  std::mt19937_64 random{setting("STORM_SEED", 1)};
  std::map<std::string, pid_t> copies;  // by folder; 0 when none runs
  std::map<std::pair<TaskKind, u64>, std::string> answers;
  Words expected;  // exponent, AID and answer
  std::map<fs::path, u64> bytesCounted;
  std::size_t resultsCounted = 0;
  u64 lastAid = 0;
  u64 lastCert = 1000;
  u64 strikes = 0;
};

TEST_F(Storm, EveryLineRunsExactlyOnce) {
  constexpr std::size_t MOST_BACKLOG = 30;
  std::signal(SIGHUP, SIG_DFL);  // in case the tests run under nohup
  stopOnSignals();               // for the copies
  for (const char* folder : {"a", "b"}) { fs::create_directory(folder); }
  std::size_t room = 0;
  for (u64 step = 0; step < setting("STORM_STEPS", 400) && !HasFailure() && !stopRequested(); ++step) {
    if (step % 50 == 0) { room = MOST_BACKLOG - std::min(MOST_BACKLOG, backlog()); }
    if (room > 0 && below(2) == 0) {
      addLine();
      --room;
    }
    if (below(8) == 0) { disturb(); }
    std::this_thread::sleep_for(std::chrono::microseconds(below(10'000)));
  }
  resetStop();
  for (const auto& [folder, copy] : copies) {
    if (copy != 0 && kill(copy, SIGKILL) == 0) { exitCode(copy); }
  }
  for (const char* folder : {"a", "b"}) { EXPECT_EQ(gpuowl(in(folder, {"-proof", "2"})), 0) << log(); }
  fmt::print("{} lines, {} kills and signals\n", expected.size(), strikes);

  Words wrong;
  std::ranges::set_symmetric_difference(sorted(results()), sorted(expected), std::back_inserter(wrong));
  EXPECT_EQ(wrong, Words());
  std::set<std::string> proofs;
  for (const fs::path& proof : listFolder("pool/proof")) { proofs.insert(toHex(md5(get(proof)))); }
  for (const fs::path& file : resultFiles()) {
    for (const std::string& sum : reported("md5", pathText(file))) { EXPECT_TRUE(proofs.contains(sum)) << sum; }
  }
  for (const fs::path& path : fs::recursive_directory_iterator(root)) {
    const std::string name = pathText(path.filename());
    EXPECT_FALSE(name.ends_with(".taking") || name.starts_with("pending") || name.ends_with(".lck")) << path;
    if (name.starts_with("worktodo")) { EXPECT_EQ(get(path), "") << path; }
  }
}

}  // namespace

}  // namespace gpuowl::work
