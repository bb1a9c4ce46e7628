// Many quick tasks: ranges of exponents, results in groups, what is printed, and the verdict on a new cofactor.
#include "app/program.h"
#include "base/bigint.h"
#include "base/errors.h"
#include "formats/receipt.h"
#include "primality/cofactor_news.h"

namespace gpuowl::work {
namespace {

class Hunting : public Program {
 protected:
  static Words primesFrom(u64 first, std::size_t count) {
    Words primes;
    for (u64 p = first; primes.size() < count; ++p) {
      if (isPrime(p)) { primes.push_back(std::to_string(p)); }
    }
    return primes;
  }

  static std::string linesFor(const Words& exponents) {
    std::string lines;
    for (const std::string& p : exponents) { lines += "Factor=" + p + ",1,12\n"; }
    return lines;
  }

  // The first five go singly. The last is a second line for the same work, which must wait for its group.
  const Words quick{"101", "103", "107", "109", "113", "127", "131", "137", "131"};
};

TEST_F(Hunting, ALongQueueIsSyncedInGroupsAndPrintsOnlyItsFinds) {
  const Words exponents = primesFrom(101, 200);
  put("worktodo.txt", linesFor(exponents));
  std::atomic<int> syncs = 0;
  setFileHook([&](FileStep step, const std::filesystem::path& path) {
    syncs += step == FileStep::sync && path == "results.txt" ? 1 : 0;
  });
  ASSERT_EQ(gpuowl(), 0) << log();
  EXPECT_EQ(reported("exponent"), exponents);
  EXPECT_EQ(get("worktodo.txt"), "");
  EXPECT_LT(syncs, 60);

  const std::ptrdiff_t found = std::ranges::count(reported("status"), "F");
  EXPECT_TRUE(said("2^1223 - 1 has the factor 2447 (12 bits)") && said("in all: 200 results in "));
  EXPECT_FALSE(said("1223 trial factoring"));
  EXPECT_LT(linesLogged(), 2 * found + 40);
}

TEST_F(Hunting, WorkersRunTheQuickLinesOfThePlainFileInPlace) {
  const Words exponents = primesFrom(101, 100);
  put("worktodo.txt", linesFor(exponents));
  std::atomic<int> moves = 0;
  setFileHook([&](FileStep step, const std::filesystem::path& path) {
    moves += step == FileStep::remove && path.extension() == ".taking" ? 1 : 0;
  });
  ASSERT_EQ(gpuowl({"-workers", "3"}), 0) << log();
  EXPECT_EQ(allReported(), sorted(exponents));
  EXPECT_EQ(get("worktodo.txt"), "");
  EXPECT_FALSE(has("results.txt"));
  EXPECT_TRUE(moves >= 5 && moves < 50) << moves;
}

TEST_F(Hunting, ACrashAnywhereInAGroupLeavesOneResultForEachLine) {
  bool metGroup = false;
  crashEverywhere(
      {}, [&] { put("worktodo.txt", linesFor(quick)); },
      [&] {
        metGroup = metGroup || has("pending-0.txt");
        EXPECT_EQ(gpuowl(), 0);
        EXPECT_EQ(sorted(reported("exponent")), sorted(quick));
        EXPECT_EQ(get("worktodo.txt"), "");
        EXPECT_FALSE(has("pending-0.txt"));
      });
  EXPECT_TRUE(metGroup);
}

// As this release stores it. The second result is torn, and the third is missing.
TEST_F(Hunting, FinishesAGroupThatAPowerCutToreWhereverItDiesAgain) {
  std::string receipts, results;
  for (const char* p : {"101", "103", "107"}) {
    const std::string result =
        fmt::format(R"({{"exponent":{},"worktype":"TF","status":"NF","bitlo":1,"bithi":12}})", p);
    receipts +=
        fmt::format("gpuowl pending result 1\n{}\nresults.txt\n4\nFactor={},1,12\nworktodo.txt\n1\n", result, p);
    results += result + '\n';
  }
  const auto setUp = [&] {
    put("pending-0.txt", receipts);
    put("results.txt", "old\n" + results.substr(0, results.find("103") + 10));
    put("worktodo.txt", linesFor({"101", "103", "107"}));
  };
  crashEverywhere({}, setUp, [&] {
    EXPECT_EQ(gpuowl(), 0);
    EXPECT_EQ(get("results.txt"), "old\n" + results);
    EXPECT_EQ(get("worktodo.txt"), "");
  });
}

TEST_F(Hunting, AGroupWaitsOutAnErrorAtAnyOfItsSteps) {
  for (int failing = 0, steps = 1; failing < steps && !HasFailure(); ++failing) {
    put("results.txt", "");
    put("worktodo.txt", linesFor({quick.begin(), quick.end() - 1}));
    const auto main = std::this_thread::get_id();
    std::optional<std::thread::id> worker;
    steps = 0;
    setFileHook([&](FileStep step, const std::filesystem::path& path) {
      if (std::this_thread::get_id() == main || step == FileStep::link || path.extension() == ".lck") { return; }
      if (!worker) { worker = std::this_thread::get_id(); }
      if (worker != std::this_thread::get_id() && steps++ == failing) { throw FileError("the disk is full"); }
    });
    EXPECT_EQ(gpuowl(), 0) << failing;
    EXPECT_EQ(reported("exponent"), Words(quick.begin(), quick.end() - 1)) << failing;
    EXPECT_EQ(get("worktodo.txt"), "") << failing;
    EXPECT_GT(steps, 10);
  }
}

TEST_F(Hunting, FinishesTheReceiptOfAWagstaffNumber) {
  ASSERT_EQ(gpuowl({"-wagstaff", "101", "-proof", "0"}), 0);
  const std::string result(trimmed(get("results.txt")));
  put("results.txt", "");
  put("pending-W101.txt", formatReceipt({result, "results.txt", 0, "PRP=W101", "", 0}));
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(get("results.txt"), result + '\n');
}

TEST_F(Hunting, ARangeTakesEachPrimeExponentOnceAndGoesOnWhereItWas) {
  ASSERT_EQ(gpuowl({"-tf", "100-150,1,20"}), 0) << log();
  EXPECT_EQ(reported("exponent"), primesFrom(100, 10));
  ASSERT_EQ(gpuowl({"-tf", "100-200,1,20", "-workers", "3"}), 0) << log();
  EXPECT_EQ(allReported(), primesFrom(100, 21));
  EXPECT_TRUE(said("in all: 11 results") && said("10 numbers had a result already"));
}

TEST_F(Hunting, EveryTaskFlagTakesARange) {
  const auto primesBy = [&](Words flags) {
    put("results.txt", "");
    flags.insert(flags.end(), {"-proof", "0"});
    EXPECT_EQ(gpuowl(flags), 0) << log();
    const Words statuses = reported("status");
    return std::pair(std::ssize(statuses), std::ranges::count(statuses, "P"));
  };
  EXPECT_EQ(primesBy({"-prp", "0-127"}), std::pair(30L, 11L));
  EXPECT_EQ(primesBy({"-ll", "M60-M110"}), std::pair(12L, 3L));
  EXPECT_EQ(primesBy({"-wagstaff", "1-50"}), std::pair(13L, 9L));
  EXPECT_EQ(primesBy({"-fermat", "2-7"}), std::pair(6L, 3L));
  EXPECT_EQ(primesBy({"-pm1", "1k-1040", "-B1", "100", "-B2", "1000"}).first, 7);
  for (const Words& bad : {Words{"-prp", "200-100"},
                           {"-prp", "90-96"},
                           {"-prp", "1-2-3"},
                           {"-ll", "W5-W50"},
                           {"-prp", "3-9", "-residue", "5"},
                           {"-tf", "3-30", "-factors", "23"},
                           {"-prp", "11", "-factors", "x"},
                           {"-prp", "11", "-factors", "29"},
                           {"-ll", "11", "-factors", "23"}}) {
    EXPECT_EQ(gpuowl(bad), 2) << bad[1];
  }
}

// 2^1063 - 1 is 1485761479 times a prime. 2^113 - 1 has the factors 3391, 23279, 65993, 1868569 and one of 50 bits.
TEST_F(Hunting, ASmallNumbersNewCofactorGetsItsVerdictUnasked) {
  ASSERT_EQ(gpuowl({"-tf", "1063,1,31"}), 0);
  EXPECT_TRUE(said("the cofactor of 2^1063 - 1 (1033 bits) is a probable prime"));
  ASSERT_EQ(gpuowl({"-tf", "113,1,16", "-factors", "3391"}), 0);
  EXPECT_TRUE(said("the cofactor of 2^113 - 1 (87 bits) is composite"));
  ASSERT_EQ(gpuowl({"-tf", "113,16,21", "-factors", "3391"}), 0);
  EXPECT_TRUE(
      said("(50 bits) is a probable prime; for a result, run gpuowl -prp 113 -factors 3391,23279,65993,1868569"));
  EXPECT_EQ(reported("worktype"), Words(3, "TF"));
}

// 2^11813 - 1 is 70879 x 207971134271377 times a probable prime. The second verdict gets no time of its own.
TEST_F(Hunting, TheHostsTestRunsBesideTheWorkAndServesFurtherFactors) {
  primality::CofactorNews news;
  news.tell({.modulus = {11813}}, {70879}, {}, 1, {});
  news.tell({.modulus = {11813}}, {70879, mpz_class("207971134271377")}, {}, 0, {});
  news.wait();
  EXPECT_LT(log().find("(11797 bits) is composite"), log().find("(11750 bits) is a probable prime"));
  EXPECT_TRUE(said("(11750 bits) is a probable prime")) << log();
}

// 2^3041 - 1 is 24329 x 5565031 times a probable prime. Too few iterations are allowed for a whole test.
TEST_F(Hunting, AnEarlierResultAloneServesANewCofactor) {
  const auto statusesAfter = [&](const std::string& factors) {
    EXPECT_EQ(gpuowl({"-prp", "3041", "-factors", factors, "-proof", "0", "-iters", "500"}), 0) << log();
    return reported("status");
  };
  ASSERT_EQ(gpuowl({"-prp", "3041", "-proof", "0"}), 0);
  const std::string whole = get("results.txt");
  EXPECT_EQ(statusesAfter("24329"), (Words{"C", "C"}));
  EXPECT_EQ(statusesAfter("24329,5565031"), (Words{"C", "C", "P"}));
  EXPECT_TRUE(said("IS A PROBABLE PRIME! ***") && !said("savefiles are kept"));
  EXPECT_EQ(reported("res2048"), Words(3, reported("res2048").at(0)));
  EXPECT_EQ(statusesAfter("24329,5565031").size(), 3);

  std::string disagreeing = whole;
  char& digit = disagreeing[whole.find("res2048") + 20];
  digit = digit == '0' ? '1' : '0';
  put("results.txt", whole + disagreeing);
  EXPECT_EQ(statusesAfter("24329").size(), 2);
}

TEST_F(Hunting, ACofactorsQuickVerdictLeavesATestUnderWayAlone) {
  ASSERT_EQ(gpuowl({"-prp", "3041", "-proof", "0"}), 0);
  ASSERT_EQ(gpuowl({"-prp", "3041", "-proof", "0", "-iters", "1000"}), 0);
  for (const char* factors : {"24329", "24329,5565031"}) {
    ASSERT_EQ(gpuowl({"-prp", "3041", "-factors", factors, "-proof", "0", "-iters", "500"}), 0);
  }
  ASSERT_EQ(reported("status"), (Words{"C", "C", "P"}));
  EXPECT_FALSE(said("resumes from"));
  ASSERT_EQ(gpuowl({"-prp", "3041", "-proof", "0"}), 0);
  EXPECT_TRUE(said("resumes from"));
}

TEST_F(Hunting, AnEarlierTestServesANewCofactor) {
  const Words cofactor{"-prp", "1063", "-factors", "1485761479", "-proof", "0"};
  for (const Words& first : {Words{"-prp", "1063", "-proof", "3"}, {"-prp", "1063", "-proof", "0", "-noclean"}}) {
    put("results.txt", "");
    ASSERT_EQ(gpuowl(first), 0);
    Words fewIterations = cofactor;
    fewIterations.insert(fewIterations.end(), {"-iters", "500"});
    ASSERT_EQ(gpuowl(fewIterations), 0) << log();
    EXPECT_EQ(reported("status"), (Words{"C", "P"})) << log();
    EXPECT_EQ(reported("res64").at(1), reported("res64").at(0));
    if (!has("proof/1063-3.proof")) { continue; }

    ASSERT_EQ(gpuowl({"-verify", "proof/1063-3.proof", "-factors", "1485761479"}), 0);
    EXPECT_TRUE(said("the proof is valid: the cofactor of 2^1063 - 1 is a probable prime"));
    EXPECT_EQ(gpuowl({"-verify", "proof/1063-3.proof", "-factors", "1485761481"}), 2);
    std::string proof = get("proof/1063-3.proof");
    proof[proof.size() / 2] ^= 1;
    put("proof/1063-3.proof", proof);
    ASSERT_EQ(gpuowl(fewIterations), 0);
    EXPECT_TRUE(said("is NOT valid, so the whole test runs") && reported("status").size() == 2);
    std::filesystem::remove_all("proof");
    std::filesystem::remove_all("1063");
  }
  ASSERT_EQ(gpuowl(cofactor), 0);
  EXPECT_TRUE(said("an independent run starts from 0"));
}

}  // namespace
}  // namespace gpuowl::work
