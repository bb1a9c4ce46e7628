// Files of version 1, which must stay readable. The first two were written from docs/reliability.md by a separate
// program.
#include "formats/residue.h"
#include "run/task_test.h"

namespace gpuowl::run {

using namespace std::string_literals;

namespace {

using Fixture = TaskTest;

const std::string PRP_FILE =
    "OWL PRP 13 N=1*2^61-1 k=50 block=50 res64=11296d345403cbd1 err=1 time=2.500000\n"
    "\212\330\255\353\003\000\000\000\000\000\000\000\n"
    "GPUOWL TRAILER 1\n"
    "ahead 1\n"
    "\007aheadResidue 8\n"
    "\367\352\346\233\205\203\030\020checkErrors 1\n"
    "\001jacobiErrors 1\n"
    "\000retreats 1\n"
    "\000roundOffErrors 1\n"
    "\002\226\346\265\252"s;

const std::string LL_FILE =
    "OWL LL 13 N=1*2^61-1 k=40 time=2.500000\n"
    "\210\201\035\301\307\2044\030\333gM\007\n"
    "GPUOWL TRAILER 1\n"
    "checkErrors 1\n"
    "\000jacobiErrors 1\n"
    "\001retreats 1\n"
    "\000roundOffErrors 1\n"
    "\000shift 1\n"
    "\021soundIteration 1\n"
    "\024soundResidue 8\n"
    "\303E\244\003\314\277t\030\312\275b\247"s;

TEST_F(Fixture, PrpResumesInMidBlockWithItsErrors) {
  put("61/61-unverified.prp", PRP_FILE);
  const Result result = finish(prp(61));
  EXPECT_TRUE(result.prime);
  EXPECT_EQ(result.errors.gerbicz, 1);
  EXPECT_EQ(result.errors.roundOff, 2);
  EXPECT_FALSE(said("set aside"));
}

TEST_F(Fixture, LlResumesWithItsShiftAndErrors) {
  put("ll-61/61-000000040.ll", LL_FILE);
  const Result result = finish(ll(61));
  EXPECT_TRUE(result.prime);
  EXPECT_EQ(result.shift, 17);
  EXPECT_EQ(result.errors.jacobi, 1);
}

TEST_F(Fixture, CertResumes) {
  put("M61.cert", toBytes(5, 8));
  put("cert-61/61-000000050.cert",
      "OWL CERT 1 N=1*2^61-1 k=50 block=50 res64=0a1bca46c05d8781 err=0 time=0.000027\n"
      "\015\321\302-\005\000\000\000\000\000\000\000\n"
      "GPUOWL TRAILER 1\n"
      "checkErrors 1\n"
      "\000jacobiErrors 1\n"
      "\000retreats 1\n"
      "\000roundOffErrors 1\n"
      "\000\367\077\231\004"s);
  Task task = taskOf(TaskKind::cert, 61);
  task.squarings = 120;
  EXPECT_EQ(finish(task).certHash, "1688d829e0654de5534cbd12511fb63e261d82078e6659484353952f9be1acba");  // by Python
  EXPECT_TRUE(said("resumes from cert-61"));
  EXPECT_FALSE(said("set aside"));
}

TEST_F(Fixture, CofactorTestResumes) {
  put("cofactor-131/131-000000050.cofactor",
      "OWL COFACTOR 1 N=1*2^131-1 k=50 block=50 res64=3d2aa64d221e3072 err=0 time=0.000039\n"
      "G\326|\240\003\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\n"
      "GPUOWL TRAILER 1\n"
      "checkErrors 1\n"
      "\000jacobiErrors 1\n"
      "\000retreats 1\n"
      "\000roundOffErrors 1\n"
      "\000\202\017\027\004"s);
  Task task = prp(131);
  task.knownFactors = {263};
  EXPECT_TRUE(finish(task).prime);
  EXPECT_TRUE(said("resumes from cofactor-131"));
  EXPECT_FALSE(said("set aside"));
}

TEST_F(Fixture, ProofResidueIsRead) {
  const std::string content =
      "\035%\370\366\205\346lnU\307U\3242\221\0237(\351\023\033\375F\212\223\234\304-O\314r:\241~\330\316\246"
      "\362\017\000\000"s;
  EXPECT_EQ(decodeResidue(content, 269), prpTerm(269, 34));
}

TEST_F(Fixture, IsWhatWeWrite) {
  for (const std::string& content : {PRP_FILE, LL_FILE}) {
    EXPECT_EQ(encodeSavefile(decodeSavefile(content)), content);
  }
}

TEST_F(Fixture, IsRefusedWithAnyBitFlipped) {
  for (const std::string& content : {PRP_FILE, LL_FILE}) {
    for (std::size_t bit = 0; bit < 8 * content.size(); ++bit) {
      std::string damaged = content;
      damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
      EXPECT_THROW(decodeSavefile(damaged), InputError) << bit;
    }
  }
}

TEST_F(Fixture, IsRefusedWhenCutAnywhereButAtTheEndOfPrpllsPart) {
  for (const std::string& content : {PRP_FILE, LL_FILE}) {
    const std::size_t prpllsPart = content.find("\nGPUOWL");
    EXPECT_EQ(decodeSavefile(content.substr(0, prpllsPart)).residue, decodeSavefile(content).residue);
    for (std::size_t size = 0; size < content.size(); ++size) {
      if (size != prpllsPart) { EXPECT_THROW(decodeSavefile(content.substr(0, size)), InputError) << size; }
    }
  }
}

}  // namespace

}  // namespace gpuowl::run
