// Results go where they are read, and what they show is neither done again nor forgotten.
#include "app/program.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

using Results = Program;

std::string aidOf(char digit) { return std::string(32, digit); }

TEST_F(Results, GoWhereTheFoldersClientReadsThem) {
  struct Case {
    std::string file, content;
    Words flags;
    std::string results;
  };
  for (const auto& [file, content, flags, results] :
       {Case{"prime.ini", "[PrimeNet]\nprpll = True\n", {"-ll", "11"}, "results-0.txt"},
        {"prime.ini", "[PrimeNet]\nprpll = True\nNumWorkers = 1\n", {"-workers", "4"}, "results-0.txt"},
        {"prime.ini", "[PrimeNet]\ngpuowl = True\n", {"-workers", "2"}, "results.txt"},
        {"prime.ini", "[PrimeNet]\ngpuowl = True\nresultsfile = results-mine.txt\n", {}, "results-mine.txt"},
        {"prime.ini", "[PrimeNet]\nmfaktc = True\n", {"-workers", "2"}, "results.json.txt"},
        {"mfaktc.ini", "", {}, "results.json.txt"},
        {"second.ini", "", {"-i", "second.ini"}, "results.json.txt"},
        {"results.json.txt", "", {}, "results.json.txt"},
        {"pool/prime.ini", "[PrimeNet]\nprpll = True\n", {"-pool", "pool"}, "pool/results-0.txt"},
        {"mfaktc.ini", "", {"-results", "results-2.txt"}, "results-2.txt"}}) {
    for (const fs::path& path : listFolder(root)) { fs::remove_all(path); }
    put(file, content);
    put("worktodo.txt", "Test=11\n");
    EXPECT_EQ(gpuowl(flags), 0);
    EXPECT_EQ(reported("exponent", results), Words{"11"}) << file << content;
    EXPECT_EQ(allReported(), Words{"11"});
  }
}

TEST_F(Results, TurnAFileThatWasSavedAsUtf16IntoUtf8) {
  put("results.txt", std::string("\xff\xfe{\0}\0\n\0", 8));
  EXPECT_EQ(gpuowl({"-ll", "11"}), 0);
  EXPECT_TRUE(get("results.txt").starts_with("{}\n{\"status\":\"C\""));
}

TEST_F(Results, KeepAnAssignmentFromRunningAgainWhenAnEditorBringsItBack) {
  std::string work = fmt::format(
      "PRP={},1,2,101,-1\nTest={},103\nFactor={},113,1,12\nPminus1={},1,2,107,-1,10,100\nCert={},1,2,521,-1,10\n",
      aidOf('1'), aidOf('2'), aidOf('3'), aidOf('4'), aidOf('6'));
  put("M521.cert", "\3" + std::string(65, '\0'));
  put("worktodo.txt", work);
  EXPECT_EQ(gpuowl(), 0) << log();
  // This line gets a run of its own, as two GCDs in the background may end in either order.
  work += fmt::format("B1=4,B2=2141;Test={},269,20,0\n", aidOf('5'));
  for (int time = 0; time < 2; ++time) {
    put("worktodo.txt", work);
    EXPECT_EQ(gpuowl(), 0) << log();
    EXPECT_EQ(reported("exponent"), Words({"521", "101", "103", "113", "107", "269"}));
    EXPECT_EQ(get("worktodo.txt"), "");
  }
  put("worktodo.txt",
      fmt::format("Factor={},113,12,13\nPminus1={},1,2,107,-1,10,200\nTest=103\n", aidOf('3'), aidOf('4')));
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("exponent").size(), 9) << "more work under the same AID, or with none, is no repeat";
}

TEST_F(Results, WarnOfATestWhoseNumberHasAFactor) {
  put("worktodo.txt", "Factor=11,1,5\nPRP=1,2,11,-1,\"23\"\n");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_FALSE(said("Warning"));
  EXPECT_EQ(gpuowl({"-ll", "11"}), 0);
  EXPECT_TRUE(said("Warning: 2^11 - 1 has the factor 23"));
}

TEST_F(Results, SpareATestTheFactoringThatTheyShow) {
  put("results.txt", R"({"exponent":4423,"worktype":"TF","status":"NF","bitlo":20,"bithi":44,"rangecomplete":true}
{"status":"NF","exponent":4423,"worktype":"P-1","b1":1000,"b2":30000}
)");
  put("worktodo.txt", "PRP=1,2,4423,-1,20,50\n");
  EXPECT_EQ(gpuowl({"-tfFirst"}), 0);
  EXPECT_TRUE(said("4423 has had P-1 with B1=1000"));
  EXPECT_EQ(reported("worktype"), Words({"TF", "P-1", "PRP-3"}));
}

TEST_F(Results, OfEcmAndPp1DoNotPassForPm1) {
  put("results.txt", R"({"status":"NF","exponent":4423,"worktype":"ECM","b1":1000,"b2":30000,"curves":1}
{"status":"NF","exponent":4423,"worktype":"P+1","b1":1000,"b2":30000,"start":"2/7"}
)");
  put("worktodo.txt", "PRP=1,2,4423,-1,20,50\n");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("worktype"), Words({"ECM", "P+1", "PM1", "PRP-3"}));
}

TEST_F(Results, AndNotQueuedRangesGiveTheKnownDepth) {
  put("worktodo.txt", "Factor=10007,1,44\nFactor=10007,44,45\n");
  EXPECT_EQ(gpuowl({"-tf", "10007", "-iters", "1"}), 0);
  EXPECT_TRUE(said("trial factoring from 2^1 to 2^44"));
}

}  // namespace

}  // namespace gpuowl::work
