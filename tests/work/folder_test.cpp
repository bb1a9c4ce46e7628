// The user's folder: no line of theirs is lost, no file harmed, no bad path found too late, and no work left behind.
#include "app/program.h"
#include "formats/text_edit.h"
#include "work/work_file.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

class Folder : public Program {
 protected:
  void append(const fs::path& path, std::string_view text) const { std::ofstream(root / path, std::ios::app) << text; }

  // Runs `action` once, as the test of that exponent begins to save.
  static void duringTest(const std::string& exponent, const std::function<void()>& action) {
    setFileHook([=, done = std::make_shared<std::atomic<bool>>()](FileStep step, const fs::path& path) {
      if (step == FileStep::makeFolder && path.filename() == exponent && !done->exchange(true)) { action(); }
    });
  }

  static void eraseFirstLine() {
    editTextFile("f", 1000, [](TextFile& lines) {
      if (lines.contains("first")) { lines.erase(lines.find("first")); }
    });
  }
};

TEST_F(Folder, RunsALineThatIsAppendedWhileAResultWaitsForItsLock) {
  put("worktodo.txt", "PRP=523\n");
  put("results.txt.lck", "");
  Running run = start();
  ASSERT_TRUE(eventually([&] { return said("waiting for another program"); }));
  append("worktodo.txt", "PRP=541\n");
  fs::remove("results.txt.lck");
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_EQ(reported("exponent"), Words({"523", "541"}));
}

TEST_F(Folder, KeepsALineThatIsAppendedAtAnyStepToAnyFileThatItEdits) {
  for (const std::string file : {"worktodo.txt", "worktodo.add", "pool/worktodo.txt"}) {
    const Words arguments{"-pool", "pool"};
    for (int chosen = 0; !HasFailure(); ++chosen) {
      for (const fs::path& path : listFolder(root)) { fs::remove_all(path); }
      fs::create_directory("pool");
      put(file, "Test=11\n");
      int steps = 0;
      setFileHook([&](FileStep step, const fs::path& path) {
        const bool matters = step != FileStep::sync && step != FileStep::open && path.extension() != ".lck" &&
                             path.extension() != ".new" && pathText(path).find("worktodo") != std::string::npos;
        if (matters && steps++ == chosen) { append(file, "Test=13\n"); }
      });
      EXPECT_EQ(gpuowl(arguments), 0);
      setFileHook({});
      if (steps <= chosen) {
        EXPECT_GT(steps, 5);
        break;
      }
      EXPECT_EQ(gpuowl(arguments), 0);
      EXPECT_EQ(sorted(reported("exponent")), Words({"11", "13"})) << file << " at step " << chosen;
    }
  }
}

TEST_F(Folder, AWriterThatKeepsAFileOpenStillWritesToIt) {
  for (const std::string file : {"worktodo.txt", "worktodo.add"}) {
    put("results.txt", "");
    std::ofstream writer(file, std::ios::app);
    writer << "Test=11\n" << std::flush;
    EXPECT_EQ(gpuowl(), 0);
    writer << "Test=13\n";
    writer.close();
    EXPECT_EQ(gpuowl(), 0);
    EXPECT_EQ(reported("exponent"), Words({"11", "13"})) << file;
    EXPECT_EQ(get("worktodo.txt"), "");
  }
}

TEST_F(Folder, HalfALineStaysAtTheEndForItsWriter) {
  std::ofstream writer("f", std::ios::app);
  writer << "first\nsecond\nthi" << std::flush;
  fs::last_write_time("f", fs::file_time_type::clock::now() - std::chrono::minutes(1));
  eraseFirstLine();
  writer << "rd\n";
  writer.close();
  eraseFirstLine();
  EXPECT_EQ(get("f"), "second\nthird\n");
}

TEST_F(Folder, DoesNotRunHalfALine) {
  std::ofstream writer("worktodo.txt", std::ios::app);
  writer << "Test=11" << std::flush;
  int looks = 0;
  Running run = start();
  ASSERT_TRUE(eventually([&] {
    fs::last_write_time("worktodo.txt", fs::file_time_type::clock::now());
    return has("worktodo.txt.lck") && ++looks > 10;
  }));
  writer << "3\n";
  writer.close();
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_EQ(reported("exponent"), Words{"113"});
}

TEST_F(Folder, MendsAnEditThatAPowerCutToreAtAnyByte) {
  const std::string before = "first\nsecond\nthird\n";
  const std::string after = "second\nthird\n#\t...\n";
  const std::string journal = "gpuowl edit 1\n0\n" + before + after;
  for (std::size_t written = 0; written <= after.size(); ++written) {
    put("f", after.substr(0, written) + before.substr(written) + "later\n");
    put(".f.edit", journal);
    eraseFirstLine();
    EXPECT_EQ(get("f"), "second\nthird\nlater\n") << written;
    EXPECT_FALSE(has(".f.edit"));
  }
}

TEST_F(Folder, SaysWhenAnAddedLineIsQueuedAlready) {
  put("worktodo.txt", "Test=11\n");
  put("worktodo.add", "Test=11\nTest=13\n");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_TRUE(said("'Test=11' is in worktodo.txt already"));
  EXPECT_EQ(reported("exponent"), Words({"11", "13"}));
}

TEST_F(Folder, EditedFilesKeepTheirLinksAndPermissions) {
  put("elsewhere/list", "Test=11\n# mine\n");
  put("elsewhere/more", "Test=13\n");
  fs::permissions("elsewhere/list", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_hard_link("elsewhere/list", "second name");
  fs::create_symlink("elsewhere/list", "worktodo.txt");
  fs::create_symlink("elsewhere/more", "worktodo.add");
  fs::create_symlink("elsewhere/results", "results.txt");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("exponent", "elsewhere/results"), Words({"11", "13"}));
  EXPECT_EQ(get("second name") + get("elsewhere/more"), "# mine\n");
  EXPECT_EQ(fs::status("elsewhere/list").permissions(), fs::perms::owner_read | fs::perms::owner_write);
  for (const char* link : {"worktodo.txt", "worktodo.add", "results.txt"}) { EXPECT_TRUE(fs::is_symlink(link)); }
}

TEST_F(Folder, AnAddFileMayBeALinkToTheWorkFile) {
  put("worktodo.txt", "Test=11\n");
  fs::create_symlink("worktodo.txt", "worktodo.add");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("exponent"), Words{"11"});
}

TEST_F(Folder, HeedsTheLockOnTheTargetOfALinkedWorkFile) {
  put("client/worktodo.txt", "Test=11\n");
  put("client/worktodo.txt.lck", "");
  fs::create_symlink("client/worktodo.txt", "worktodo.txt");
  Running run = start();
  ASSERT_TRUE(eventually([&] { return said("to release client/worktodo.txt.lck"); }));
  fs::remove("client/worktodo.txt.lck");
  EXPECT_EQ(run.code.get(), 0);
  EXPECT_EQ(reported("exponent"), Words{"11"});
}

// A file that is opened takes the lowest free descriptor. Another program's lock makes a worker log with one open.
TEST_F(Folder, WritesNoLogTextIntoFilesWhenItsStandardStreamsAreClosed) {
  const auto expectNoLogText = [&](const fs::path& path) {
    if (path.extension() == ".log" || !fs::is_regular_file(path)) { return; }
    for (const char* text : {"waiting for another program", "no work left", "proof verified"}) {
      EXPECT_EQ(get(path).find(text), std::string::npos) << path;
    }
  };
  put("worktodo.txt", "PRP=521\nPRP=523\nPRP=541\n");
  put("worktodo.txt.lck", "");
  const std::array streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  const pid_t child = fork();
  if (child == 0) {
    for (const int stream : streams) { close(stream); }
    execl(GPUOWL_PROGRAM, "gpuowl", "-fft", "gmp", "-workers", "3", "-proof", "2", nullptr);
    _exit(EXIT_FAILURE);
  }
  EXPECT_TRUE(eventually([&] {
    return (get("gpuowl-0.log") + get("gpuowl-1.log") + get("gpuowl-2.log")).find("waiting for") != std::string::npos;
  }));
  for (const fs::path& path : listFolder(root)) { expectNoLogText(path); }
  for (const int stream : streams) {
    std::error_code closed;
    EXPECT_EQ(fs::read_symlink(fmt::format("/proc/{}/fd/{}", child, stream), closed), "/dev/null");
  }
  fs::remove("worktodo.txt.lck");
  EXPECT_EQ(exitCode(child), 0);
  EXPECT_EQ(allReported(), Words({"521", "523", "541"}));
  for (const fs::path& path : fs::recursive_directory_iterator(root)) { expectNoLogText(path); }
}

TEST_F(Folder, RefusesAPlaceThatCannotTakeTheResultBeforeAnyWork) {
  put("worktodo.txt", "PRP=521\n");
  fs::create_symlink("worktodo.txt", "alias");
  fs::create_symlink("gone/away", "dangling");
  fs::create_directory("folder");
  fs::create_directory(".guarded.guard");  // root could write any file
  const std::pair<Words, std::string> cases[] = {{{"-results", "out/results.txt"}, "there is no folder"},
                                                 {{"-results", "dangling"}, "there is no folder"},
                                                 {{"-results", "worktodo.txt"}, "another use"},
                                                 {{"-results", "./worktodo-1.txt"}, "another use"},
                                                 {{"-results", "config.txt"}, "another use"},
                                                 {{"-results", "card-errors.txt"}, "another use"},
                                                 {{"-results", "alias"}, "another use"},
                                                 {{"-results", "proof"}, "another use"},
                                                 {{"-results", "out", "-tmpDir", "out"}, "another use"},
                                                 {{"-tmpDir", "results.txt"}, "another use"},
                                                 {{"-results", "guarded"}, ".guarded.guard: cannot"},
                                                 {{"-results", "folder"}, "folder: cannot"},
                                                 {{"-tmpDir", "dangling", "-proof", "2"}, "dangling"}};
  for (const auto& [arguments, cause] : cases) {
    const std::size_t earlier = log().size();
    EXPECT_NE(gpuowl(arguments), 0) << arguments[1];
    EXPECT_NE(log().find(cause, earlier), std::string::npos) << log();
  }
  EXPECT_EQ(get("worktodo.txt"), "PRP=521\n");
  EXPECT_FALSE(has("521") || has("results.txt"));
}

TEST_F(Folder, RefusesAProofFolderThatIsADanglingLinkBeforeAnyWork) {
  put("worktodo.txt", "PRP=521\n");
  fs::create_symlink("gone/away", "proof");
  EXPECT_EQ(gpuowl(), 4);
  EXPECT_TRUE(said("proof: cannot write in this folder"));
  EXPECT_EQ(get("worktodo.txt"), "PRP=521\n");
  EXPECT_FALSE(has("521") || has("results.txt"));
}

TEST_F(Folder, WarnsOfAResultsFileInUtf16) {
  put("results.txt", "\xff\xfe");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_TRUE(said("results.txt is UTF-16"));
}

TEST_F(Folder, PassesOverALineWhoseSavefilesHaveNoPlace) {
  put("worktodo.txt", "PRP=521\nFactor=500791,39,40\nPRP=523\n");
  fs::create_symlink("gone/away", "521");
  fs::create_directory("M500791_39-40_4620.ckp");
  EXPECT_EQ(gpuowl(), 2);
  EXPECT_EQ(reported("exponent"), Words{"523"});
  EXPECT_EQ(get("worktodo.txt"), "PRP=521\nFactor=500791,39,40\n");
}

TEST_F(Folder, WritesTheResultWhenTheWorkFileCanNoLongerBeRead) {
  put("worktodo.txt", "PRP=521\n");
  duringTest("521", [&] { put("worktodo.txt", std::string(200, '\1')); });
  EXPECT_EQ(gpuowl(), 2);
  EXPECT_EQ(reported("status"), Words{"P"});

  put("worktodo.txt", "PRP=521\nPRP=523\n");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("exponent"), Words({"521", "523"}));

  put("worktodo.txt", "PRP=541\n");
  duringTest("541", [&] {
    fs::remove("worktodo.txt");
    fs::create_directory("worktodo.txt");
  });
  const Running run = start();
  EXPECT_TRUE(eventually([&] { return reported("exponent") == Words({"521", "523", "541"}); }));
}

TEST_F(Folder, OneWorkerFinishesWhatTwoLeftAndTakesTheHalfDoneFirst) {
  put("worktodo-0.txt", "PRP=1009\n");
  put("worktodo-1.txt", "PRP=1013\n");
  put("worktodo.txt", "PRP=1019\nPRP=1021\n");
  EXPECT_EQ(gpuowl({"-workers", "2", "-iters", "500"}), 0);
  const std::size_t earlier = log().size();
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(reported("exponent", "results-0.txt"), Words({"1009", "1019", "1021"}));
  EXPECT_EQ(reported("exponent", "results-1.txt"), Words{"1013"});
  EXPECT_LT(log().find("1013", earlier), log().find("1019", earlier));
}

TEST_F(Folder, RunsALineThatIsAddedForAWorkerThatHasEnded) {
  put("worktodo-0.txt", "PRP=521\n");
  duringTest("521", [&] {
    EXPECT_TRUE(eventually([&] { return said("no work left in worktodo-1.txt"); }));
    put("worktodo-1.txt", "Test=11\n");
  });
  EXPECT_EQ(gpuowl({"-workers", "2"}), 0);
  EXPECT_EQ(reported("exponent", "results-1.txt"), Words{"11"});
}

TEST_F(Folder, NamesAWorkFileWithTheWrongName) {
  put("worktodo.txt.txt", "Test=11\n");
  put("worktodo.txt.add", "Test=11\n");
  put("worktodo-0.txt", "# none\n");
  put("worktodo-1.add", "# none\n");
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_TRUE(said("note: worktodo.txt.txt is not read"));
  EXPECT_TRUE(said("note: worktodo.txt.add is not read"));
  EXPECT_FALSE(said("worktodo-0.txt is not read") || said("worktodo-1.add is not read"));
}

TEST_F(Folder, FindsTheVeryLineAmongOthersForTheSameWork) {
  const TextFile lines("Pminus1=1,2,521,-1,20,1000\nPRP=521\nPminus1=1,2,521,-1,20,1000,20,900\n");
  const std::vector<Match> matches = findWork(lines, lines[2]);
  ASSERT_EQ(matches.size(), 2);
  EXPECT_EQ(matches[0].index, 2);
}

TEST_F(Folder, FinishesAMoveToAWorkFileThatDoesNotExistYet) {
  const std::string comment = "# worker 12ab is taking Test=11\n";
  put("worktodo-0.txt.taking", "gpuowl pool move 2\nworktodo.txt\n" + comment + "worktodo-0.txt\nstart file\n");
  put("worktodo.txt", comment);
  EXPECT_EQ(gpuowl(), 0);
  EXPECT_EQ(allReported(), Words{"11"});
}

TEST_F(Folder, AReceiptForOtherBoundsDoesNotStandForTheFlagsTask) {
  const pid_t child = spawn({"-pm1", "9697", "-B1", "100"}, [](FileStep step, const fs::path& path) {
    if (step == FileStep::write && path.filename() == "results.txt") { _exit(77); }
  });
  ASSERT_EQ(exitCode(child), 77);
  EXPECT_EQ(gpuowl({"-pm1", "9697", "-B1", "5000"}), 0);
  EXPECT_EQ(reported("B1"), Words({"100", "5000"}));
}

TEST_F(Folder, SumsUpTheLinesOfOtherProgramsAndKeepsThem) {
  std::string foreign;
  for (int i = 0; i < 50; ++i) { foreign += fmt::format("ECM2=1,2,1277,-1,{},0,1\n", 50'000 + i); }
  put("worktodo.txt", foreign + "Test=11\n");
  EXPECT_EQ(gpuowl(), 2);
  EXPECT_TRUE(said("worktodo.txt:1: this line and 49 more, such as 'ECM2'"));
  EXPECT_EQ(log().find("worktodo.txt:2:"), std::string::npos);
  EXPECT_EQ(get("worktodo.txt"), foreign);
}

// SMB keeps every other descriptor from a file that has a system lock.
TEST_F(Folder, KeepsTheLinesInHandOutsideTheLockedFile) {
  const FolderLock lock(".");
  lock.showLinesInHand("Test=11\n");
  EXPECT_EQ(FolderLock::linesInHand("."), "Test=11\n");
  EXPECT_EQ(get(".gpuowl.lock"), "");
}

}  // namespace

}  // namespace gpuowl::work
