// P-1 from work lines to result lines. The factors of 269 and 4133 with their bounds are from the unit tests of PrMers.
#include "app/program.h"

namespace gpuowl::factor {

namespace {

using Pm1Work = Program;

const std::string AID = "0123456789ABCDEF0123456789ABCDEF";

TEST_F(Pm1Work, FlagsGiveAResultAndKeepTheSavefiles) {
  EXPECT_EQ(gpuowl({"-pm1", "4133", "-B1", "23", "-B2", "2099"}), 0);
  EXPECT_TRUE(
      get("results.txt")
          .starts_with(
              R"({"status":"F","exponent":4133,"worktype":"PM1","factors":["11173615097"],"B1":23,"B2":2099,)"));
  EXPECT_TRUE(has("pm1-4133/4133-000002099.pm1"));
}

TEST_F(Pm1Work, EveryKindOfLineEndsAtAFactor) {
  const std::string bounds = "B1=4,B2=2141;";
  for (const std::string& line : {bounds + "Pfactor=" + AID + ",1,2,269,-1,20,1", bounds + "Test=" + AID + ",269,20,0",
                                  bounds + "PRP=" + AID + ",1,2,269,-1,20,1.3"}) {
    put("worktodo.txt", line);
    put("results.txt", "");
    EXPECT_EQ(gpuowl(), 0);
    EXPECT_EQ(reported("factors"), Words{"[13822297]"});
    EXPECT_EQ(reported("aid"), Words{AID});
    EXPECT_EQ(get("worktodo.txt"), "");
    EXPECT_FALSE(has("pm1-269") || has("269") || has("proof"));
  }
}

TEST_F(Pm1Work, ACrashAnywhereLosesNoFactor) {
  crashEverywhere(
      {}, [&] { put("worktodo.txt", "Pminus1=1,2,269,-1,40,2141\n"); },
      [&] {
        EXPECT_EQ(gpuowl(), 0);
        EXPECT_EQ(reported("factors"), Words{"[13822297]"});
      });
}

TEST_F(Pm1Work, ACrashAnywhereLeavesOneResultOfNoFactorAndThenTheTests) {
  crashEverywhere(
      {"-proof", "0"}, [&] { put("worktodo.txt", "B1=20,B2=100;PRP=1,2,521,-1,20,1\n"); },
      [&] {
        EXPECT_EQ(gpuowl({"-proof", "0"}), 0);
        EXPECT_EQ(reported("status"), Words({"NF", "P"}));
        EXPECT_EQ(get("worktodo.txt"), "");
      });
}

}  // namespace

}  // namespace gpuowl::factor
