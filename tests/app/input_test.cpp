// Flags, config files and work files, good and bad.
#include "app/devices.h"
#include "app/program.h"
#include "base/errors.h"

namespace gpuowl::app {

namespace {

using Input = Program;

TEST_F(Input, RunsEachLineReportsItAndRemovesIt) {
  put("worktodo.txt", "PRP=1,2,9697,-1\nTest=0123456789ABCDEF0123456789ABCDEF,9697\n127\n");
  EXPECT_EQ(gpuowl({"-proof", "3"}), 0);
  EXPECT_EQ(reported("res64"), Words({"797e6d157dfd5794", "a23dad2328692889", "0000000000000001"}));  // by GMP
  EXPECT_EQ(reported("status"), Words({"C", "C", "P"}));
  EXPECT_EQ(reported("aid"), Words{"0123456789ABCDEF0123456789ABCDEF"});
  EXPECT_EQ(get("worktodo.txt"), "");
  EXPECT_TRUE(has("proof/9697-3.proof") && !has("9697") && !has("ll-9697") && has("gpuowl.log"));
}

TEST_F(Input, KeepsWhatItDoesNotRunByteForByte) {
  const std::string head = "\xef\xbb\xbf# a\r\n; b\r\n\r\n[Worker #1]\r\n";
  put("worktodo.txt", head + "\tprp = n/a , 1,2, 11 ,-1\r\n // c\r\nTEST=3");
  put("config.txt", std::string("\xff\xfe-\0U\0s\0e\0r\0\t\0\xe9\0", 16));
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("status"), Words({"C", "P"}));
  EXPECT_EQ(reported("user").at(0), "\\u00e9");
  EXPECT_EQ(get("worktodo.txt"), head + " // c\r\n");
}

TEST_F(Input, TestsACofactor) {
  put("worktodo.txt", "PRP=N/A,1,2,1063,-1,99,0,3,5,\"1485761479\"\nPRP=1,2,1063,-1,\"1485761479\"\n");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("status"), Words({"P", "P"}));
  EXPECT_EQ(reported("residue-type"), Words({"5", "5"}));
}

TEST_F(Input, NamesAndKeepsBadLinesAndRunsTheNext) {
  const std::string bad = "PRP=1,2,127,-1,\"7\"\nFactor=127,3,2\nCert=1,2,521,-1,10\nPRP=140000001\n";
  put("worktodo.txt", bad + "PRP=61\nPRP=89\n");
  EXPECT_EQ(gpuowl(), 2);
  EXPECT_EQ(reported("exponent"), Words({"61", "89"}));
  EXPECT_EQ(get("worktodo.txt"), bad);
  for (const std::string place : {"worktodo.txt:1: ", "worktodo.txt:2: ", "worktodo.txt:3: ", "worktodo.txt:4: "}) {
    EXPECT_TRUE(said(place));
    EXPECT_EQ(log().find(place), log().rfind(place));
  }
}

TEST_F(Input, TakesCertWorkFirstThenTheSmallestIfAsked) {
  put("worktodo.txt", "Test=127\nTest=61\nCert=0123456789ABCDEF0123456789ABCDEF,1,2,521,-1,10\n");
  put("M521.cert", "\3" + std::string(65, '\0'));
  EXPECT_EQ(gpuowl({"-smallest"}), 0);
  EXPECT_EQ(reported("exponent"), Words({"521", "61", "127"}));
  EXPECT_FALSE(has("M521.cert"));
}

TEST_F(Input, RefusesABadFlagInOneLine) {
  const std::pair<Words, std::string> cases[] = {{{"-prp"}, "-prp needs a value"},
                                                 {{"-prp", "-wait"}, "-prp needs a value"},
                                                 {{"-log", "0"}, "-log '0': expected a whole number from 1"},
                                                 {{"-ll", "-127"}, "-ll '-127': expected"},
                                                 {{"-prp", "1000"}, "997 and 1009"},
                                                 {{"-prp", "127", "521"}, "'521' is neither"},
                                                 {{"-dir", "missing"}, "/missing: there is no such folder"},
                                                 {{"-pool", "missing"}, "/missing: there is no such folder"},
                                                 {{"-wroker", "2"}, "did you mean -workers?"},
                                                 {{"-wait", "2"}, "takes no value"},
                                                 {{"-maxAlloc", "3T"}, "expected a size"},
                                                 {{"-residue", "5"}, "needs -prp"}};
  for (const auto& [arguments, cause] : cases) {
    const auto linesBefore = linesLogged();
    const std::size_t earlier = log().size();
    EXPECT_EQ(gpuowl(arguments), 2);
    EXPECT_NE(log().find(cause, earlier), std::string::npos) << log();
    EXPECT_EQ(linesLogged(), linesBefore + 1) << cause;
  }
  EXPECT_TRUE(listFolder(".").empty());
}

TEST_F(Input, NamesTheLineOfABadSetting) {
  put("config.txt", "-log 1000\n\n-prooof 3\n");
  EXPECT_EQ(gpuowl(), 2);
  EXPECT_TRUE(said("config.txt:3: unknown flag '-prooof'; did you mean -proof?"));
}

TEST_F(Input, LetsTheCommandLineOverrideTheFolderAndThatThePool) {
  put("pool/config.txt", "-user pool -cpu pool -proof 1\n");
  put("mine/config.txt", "-pool ../pool\n-cpu mine -proof 2 -dir elsewhere\n");
  const Options options = readOptions({"-proof", "3", "-dir", "mine", "-d", "1", "-D", "210"});
  EXPECT_EQ(std::tie(options.user, options.computer, options.run.proofPower, options.devices),
            std::tuple("pool", "mine", 3, "1"));
  EXPECT_EQ(options.run.proofDir, "mine/../pool/proof");
  EXPECT_EQ(options.engine.cacheDir, "mine/../pool/kernel-cache");
}

TEST_F(Input, AcceptsTheSettingsOfPrpllAndGpuOwl) {
  put("config.txt",
      "  -use INPLACE=1,PAD=0\n! 1K:13:256 WMUL=2\n-yield -unsafeMath -safeMath -nospin -roe -od 5 -v -verbose 2\n"
      "-maxalloc 3.5G -block 400 -save 2 -keep proof -noclean -cleanup -cache -time -carry short -jacobi 500000\n"
      "-b1 1000 -b2 30000 -rB2 20 -D 210 -mprimeDir x -autoverify 9 -from 0 -binary x -tmpdir . -results r.txt\n");
  EXPECT_EQ(gpuowl({"-PRP", "127"}), 0);
  EXPECT_EQ(reported("status", "r.txt"), Words{"P"});
  EXPECT_TRUE(said("note: -use 'INPLACE,PAD' is ignored"));
  EXPECT_TRUE(said("note: -yield is ignored"));
}

TEST_F(Input, WorksInANonAsciiFolderForAnyUserName) {
  put(textPath("Größe 素数/worktodo.txt"), "PRP=127");
  EXPECT_EQ(gpuowl({"-dir", "Größe 素数", "-user", "a\"b\\"}), 0);
  EXPECT_NE(get(textPath("Größe 素数/results.txt")).find(R"("user":"a\"b\\")"), std::string::npos);
}

TEST_F(Input, RefusesAHugeFileUnread) {
  for (const std::string name : {"worktodo.txt", "config.txt"}) {
    put(name, "junk");
    std::filesystem::resize_file(name, 100'000'000);
    EXPECT_EQ(gpuowl(), 2);
    EXPECT_TRUE(said(name + ": 100000000 bytes is above the limit"));
    EXPECT_EQ(fileSize(name), 100'000'000);
  }
}

TEST_F(Input, FindsTheOneGoodLineAmongManyWithoutAFlood) {
  std::string junk = "\x1b[2J\n";
  for (int i = 0; i < 20'000; ++i) { junk += i % 2 == 0 ? "junk " + std::to_string(i) + "\n" : "# a comment\n"; }
  put("worktodo.txt", junk + "Test=127\n");
  EXPECT_EQ(gpuowl(), 2);
  EXPECT_EQ(reported("status"), Words{"P"});
  EXPECT_LT(linesLogged(), 40);
  EXPECT_EQ(log().find('\x1b'), std::string::npos);
}

TEST_F(Input, RefusesAReadOnlyFolder) {
  put("worktodo.txt", "PRP=127\n");
  setFileHook(
      [](FileStep, const auto&) { throw std::system_error(std::make_error_code(std::errc::permission_denied)); });
  EXPECT_EQ(gpuowl(), 4);
  EXPECT_EQ(linesLogged(), 1) << log();
}

const std::vector<machine::DeviceListing> DEVICES{{"a", "card a", "AB12", "0000:3b:00.0", true},
                                                  {"b", "card b", "cd34", "0000:5E:00.0", true},
                                                  {"c", "a CPU", "", ""}};

std::vector<int> devicesFor(const std::vector<std::string>& arguments) {
  std::vector<int> numbers;
  for (const machine::EngineOptions& worker : workerEngines(readOptions(arguments), DEVICES)) {
    numbers.push_back(worker.device ? static_cast<int>(*worker.device) : -1);
  }
  return numbers;
}

TEST_F(Input, GivesEachWorkerItsDevice) {
  EXPECT_EQ(devicesFor({}), std::vector{-1});
  EXPECT_EQ(devicesFor({"-device", "2"}), std::vector{2});
  EXPECT_EQ(devicesFor({"-device", "all", "-workers", "2"}), std::vector({0, 0, 1, 1}));
  EXPECT_EQ(devicesFor({"-uid", "CD34,ab12"}), std::vector({1, 0}));
  EXPECT_EQ(devicesFor({"-device", "0", "-pci", "5e:00.0"}), std::vector{1});
  EXPECT_THROW(devicesFor({"-device", "99"}), InputError);
  EXPECT_THROW(devicesFor({"-uid", "12"}), InputError);
}

}  // namespace

}  // namespace gpuowl::app
