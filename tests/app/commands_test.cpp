// The commands beside the work, their exit codes, and where paths lead.
#include "app/options.h"
#include "app/program.h"

namespace gpuowl::app {

namespace {

namespace fs = std::filesystem;

using Commands = Program;

TEST_F(Commands, MakeTheFolderOfANewWorker) {
  put("pool/worktodo.txt", "PRP=127\n");
  EXPECT_EQ(gpuowl({"-dir", "node1", "-pool", pathText(root / "pool")}), 0);
  put("pool/worktodo.txt", "PRP=521\n");
  EXPECT_EQ(gpuowl({"-dir", "node2", "-pool", "../pool"}), 0);
  put("pool/worktodo.txt", "PRP=607\n");
  EXPECT_EQ(gpuowl({"-dir", "node3", "-pool", "pool"}), 0);
  EXPECT_EQ(reported("exponent", "pool/results.txt"), Words({"127", "521", "607"}));
  EXPECT_TRUE(has("node1/gpuowl.log") && has("node2/gpuowl.log") && has("node3/gpuowl.log"));
}

TEST_F(Commands, ShowARefusedPathAsItWasResolvedAndMakeNothing) {
  EXPECT_EQ(gpuowl({"-dir", "node", "-pool", "../typo"}), 2);
  EXPECT_TRUE(said(fmt::format("-pool {}: there is no such folder", pathText(root / "typo"))));
  EXPECT_EQ(gpuowl({"-dir", "node", "-status"}), 2);
  EXPECT_TRUE(said(fmt::format("-dir {}: there is no such folder", pathText(root / "node"))));
  EXPECT_TRUE(listFolder(".").empty());
}

TEST_F(Commands, KeepEverythingInsideTheirFolderWithoutEnteringIt) {
  put("mine/worktodo.txt", "PRP=9697\nPminus1=1,2,9689,-1,100,1000\nTest=127\n");
  put("mine/config.txt", "-tmpDir residues -results r.txt -proof 2 -inject 2000\n");
  readOptions({"-dir", "mine"});
  EXPECT_EQ(fs::current_path(), root);
  EXPECT_EQ(gpuowl({"-dir", "mine"}), 0);
  EXPECT_EQ(gpuowl({"-dir", "mine", "-report"}), 0);
  EXPECT_EQ(gpuowl({"-dir", "mine", "-verify", "proof/9697-2.proof", "mine/proof/9697-2.proof"}), 0);
  EXPECT_EQ(reported("exponent", "mine/r.txt").size(), 3);
  EXPECT_EQ(listFolder(root), std::vector{root / "mine"});
}

TEST_F(Commands, GiveEachResidueOfAListAndWriteNoFile) {
  EXPECT_EQ(gpuowl({"-ll", "9697", "-residue", "1000,1", "-inject", "500", "-llsafe"}), 0);
  EXPECT_TRUE(said("at iteration 1: 000000000000000e\n"));
  EXPECT_TRUE(log().ends_with("at iteration 1000: e5f4cb7ca1e14910\n"));  // by GMP
  EXPECT_TRUE(listFolder(".").empty());
}

TEST_F(Commands, VerifyEveryProofWhateverTheOthersAre) {
  EXPECT_EQ(gpuowl({"-prp", "9697", "-proof", "2"}), 0);
  std::string forged = get("proof/9697-2.proof");
  forged[forged.size() - 9] ^= 1;
  put("forged.proof", forged);
  EXPECT_EQ(gpuowl({"-verify", "forged.proof", "proof/9697-2.proof"}), 1);
  EXPECT_TRUE(said("1 of 2 proofs are valid"));
  EXPECT_EQ(gpuowl({"-verify", "missing.proof", "proof/9697-2.proof", "proof/9697-2.proof"}), 2);
  EXPECT_TRUE(said("2 of 3 proofs are valid"));
}

TEST_F(Commands, ThatAreStoppedBeforeTheirEndDoNotPassForDone) {
  EXPECT_EQ(gpuowl({"-prp", "9697", "-proof", "2"}), 0);
  requestStop();
  for (const Words& words : {Words{"-verify", "proof/9697-2.proof"},
                             {"-prp", "9697", "-residue", "5000"},
                             {"-ll", "9697", "-residue", "5000"},
                             {"-stress", "-prp", "9697"}}) {
    EXPECT_EQ(gpuowl(words), 6) << testing::PrintToString(words) << log();
  }
  EXPECT_EQ(gpuowl({"-prp", "9689"}), 0);  // work resumes, so its stop is a clean end
}

TEST_F(Commands, FailWhenTheirTextCannotBeWritten) {
  for (const char* command : {"-status", "-version"}) {
    const auto toFullDisk = [&] { _exit(std::freopen("/dev/full", "w", stdout) != nullptr ? gpuowl({command}) : 0); };
    EXPECT_EXIT(toFullDisk(), testing::ExitedWithCode(4), "");
  }
}

// scontrol is a stand-in that keeps its arguments.
TEST_F(Commands, UnderSlurmRequeueOnlyTheirOwnElementOfAnArray) {
  put("pool/worktodo.txt", "");
  put("scontrol", "#!/bin/sh\necho \"$@\" >requeued\n");
  fs::permissions("scontrol", fs::perms::owner_all);
  const std::string script = fmt::format(
      "PATH=.:$PATH GPUOWL='{}' SLURM_JOB_ID=70 SLURM_ARRAY_JOB_ID=70 SLURM_ARRAY_TASK_ID=3 "
      "bash '{}/tools/gpuowl.slurm.sh' pool -fft gmp -wait >out & "
      "for i in $(seq 600); do grep -qs waiting out && break; sleep 0.05; done; kill -USR1 $!; wait $!",
      GPUOWL_PROGRAM, GPUOWL_SOURCE);
  EXPECT_EQ(std::system(script.c_str()), 0) << get("out");
  EXPECT_EQ(get("requeued"), "requeue 70_3\n");
  EXPECT_TRUE(has("pool/slot-3/gpuowl.log"));
}

}  // namespace

}  // namespace gpuowl::app
