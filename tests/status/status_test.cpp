// -status, -json and -report.
#include "app/options.h"
#include "app/program.h"
#include "formats/progress_line.h"
#include "status/page.h"
#include "status/views.h"

namespace gpuowl::status {

namespace {

using Status = Program;

FolderStatus statusNow() { return folderStatus(app::readOptions({})); }

TEST_F(Status, ReadsTheProgressLinesThatARunPrints) {
  EXPECT_EQ(gpuowl({"-prp", "9697", "-block", "100", "-iters", "1000"}), 0);
  std::optional<ProgressLine> last;
  const std::string text = get("gpuowl.log");
  for (const std::string_view line : split(text, '\n')) {
    if (const auto progress = parseProgressLine(line)) { last = progress; }
  }
  ASSERT_TRUE(last);
  EXPECT_EQ(std::tie(last->exponent, last->tag, last->iteration, last->percent), std::tuple(9697U, "OK", 1000U, 10.31));
  EXPECT_TRUE(last->microsPerIteration && last->secondsLeft && last->roundOff);
  EXPECT_EQ(statusNow().tasks.at(0).state.iteration, 1000);
}

TEST_F(Status, ShowsEachTaskAndChangesNothing) {
  put("worktodo.txt", "# mine\nPRP=9697\nTest=19937\nPRP=100\n");
  EXPECT_EQ(gpuowl({"-block", "100", "-iters", "1000"}), 0);
  appendLine("gpuowl.log", "20990105 10:03:00 9697 OK 1000 10.31% 0123456789abcdef 1000000 us/it; ETA 1d 04:19");
  setFileHook([](FileStep step, const auto& path) { EXPECT_EQ(step, FileStep::freeSpace) << path; });

  const FolderStatus status = statusNow();
  ASSERT_EQ(status.tasks.size(), 2);
  EXPECT_FALSE(status.running);
  EXPECT_EQ(status.tasks[0].secondsLeft, 8697);
  EXPECT_GT(status.tasks[1].finish, status.tasks[0].finish);
  EXPECT_GT(status.proofBytesNeeded, 0);
  for (const char* part :
       {"9697   PRP   saved  10.31%  1000000       0  02:25", "Cannot run worktodo.txt:4: exponent 100"}) {
    EXPECT_NE(statusText(status).find(part), std::string::npos) << statusText(status);
  }
  for (const char* part :
       {R"("version": 1)", R"("line": "worktodo.txt:3")", R"("iteration": 1000)", R"("aid": null)"}) {
    EXPECT_NE(statusJson(status).find(part), std::string::npos) << statusJson(status);
  }
}

TEST_F(Status, KnowsWhichTaskAnotherCopyIsRunning) {
  put("worktodo.txt", "PRP=859433\nPRP=216091\n");
  Running run = start({"-smallest", "-block", "50", "-log", "50"});
  ASSERT_TRUE(eventually([&] { return said("us/it"); }));
  const FolderStatus status = statusNow();
  EXPECT_TRUE(status.running && status.tasks.at(0).running && !status.tasks.at(1).running);
  EXPECT_EQ(status.tasks[0].task.exponent, 216091);
  EXPECT_GT(status.tasks[0].state.iteration, 0);
}

TEST_F(Status, ReportChartsTheLogAndKeepsUsersTextAsText) {
  const std::string markup = "<script>alert(1)</script>";
  put("worktodo.txt", markup + "\n");
  put("results.txt", R"({"user":"</pre><img src=x>"})");
  put("gpuowl.log",
      "20260105 10:00:00 9697 OK 1000 10.31% 0123456789abcdef 100 us/it; ETA 04:19; round-off 0.250\n" + markup +
          "\n20260105 11:00:00 9697 EE 2000 20.62% 0123456789abcdef 200 us/it; ETA 04:19; round-off 0.500\n");
  const std::string page = reportPage(statusNow());
  for (const char* line : {"M60 100.0L880 10.0h0", "M60 190.0L880 154.0h0"}) {
    EXPECT_NE(page.find(line), std::string::npos);
  }
  EXPECT_NE(page.find("&#60;script&#62;"), std::string::npos);
  for (const char* tag : {"<script", "<img"}) { EXPECT_EQ(page.find(tag), std::string::npos); }
}

}  // namespace

}  // namespace gpuowl::status
