#include <sys/xattr.h>

#include <algorithm>
#include <future>
#include <system_error>

#include "base/errors.h"
#include "base/os.h"
#include "base/sandbox.h"

namespace gpuowl::inline base {

namespace fs = std::filesystem;

namespace {

using Files = Sandbox;
using Log = Sandbox;
using Process = Sandbox;

void failAt(FileStep failing) {
  setFileHook([failing](FileStep step, const fs::path&) {
    if (step == failing) { throw std::system_error(std::make_error_code(std::errc::no_space_on_device)); }
  });
}

TEST_F(Files, SyncsContentBeforeItsNameAndFoldersAfter) {
  using enum FileStep;
  std::vector<std::pair<FileStep, fs::path>> steps;
  setFileHook([&](FileStep step, const fs::path& path) { steps.emplace_back(step, path); });
  replaceFile("a/f", "x");
  renameFile("a/f", "g");
  const decltype(steps) expected{{makeFolder, "a"}, {syncFolder, "."}, {open, "a/f.new"}, {write, "a/f.new"},
                                 {sync, "a/f.new"}, {rename, "a/f"},   {syncFolder, "a"}, {rename, "g"},
                                 {syncFolder, "."}, {syncFolder, "a"}};
  EXPECT_EQ(steps, expected);
  EXPECT_EQ(get("g"), "x");
}

TEST_F(Files, AFailedWriteLeavesTheOldContentAndNoLitter) {
  put("f", "old");
  for (const FileStep step : {FileStep::open, FileStep::write, FileStep::sync}) {
    failAt(step);
    EXPECT_THROW(replaceFile("f", "new"), FileError);
    EXPECT_THROW(appendLine("f", "more"), FileError);
    EXPECT_EQ(get("f"), "old");
    EXPECT_EQ(listFolder(".").size(), 1);
  }
}

TEST_F(Files, AnAppendedLineStartsItsOwnLine) {
  put("f", "a");
  appendLine("f", "b");
  appendLine("f", "c");
  EXPECT_EQ(get("f"), "a\nb\nc\n");
}

TEST_F(Files, ReadsWithinALimit) {
  put("f", "12345");
  EXPECT_EQ(readFile("f", 5), "12345");
  EXPECT_THROW(readFile("f", 4), InputError);
  EXPECT_EQ(readFile("missing", 5), std::nullopt);
  EXPECT_THROW(readFile(".", 5), FileError);
  EXPECT_EQ(readPart("f", 3, 9), "45");
  EXPECT_EQ(readPart("f", 7, 9), "");
}

TEST_F(Files, KeepsNonAsciiNames) {
  replaceFile(textPath("Größe/素数"), "x");
  EXPECT_EQ(pathText(listFolder(textPath("Größe")).at(0).filename()), "素数");
  EXPECT_GT(freeBytes(textPath("Größe/not/yet")), 0);
  removePath(textPath("Größe"));
  EXPECT_TRUE(listFolder(".").empty());
}

TEST_F(Files, APathThatWasGivenFromAFolderStaysRelativeToIt) {
  EXPECT_EQ(seenFrom("a", "a/results.txt"), "results.txt");
  EXPECT_EQ(seenFrom("a/", "a/../pool/worktodo.txt"), "../pool/worktodo.txt");
  EXPECT_EQ(seenFrom("a", "pool/worktodo.txt"), root / "pool/worktodo.txt");  // a may be a link
}

TEST_F(Files, AReplacedFileKeepsItsLinkAndPermissions) {
  put("target", "old");
  fs::permissions("target", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("target", "link");
  replaceFile("link", "new");
  EXPECT_EQ(get("target"), "new");
  EXPECT_EQ(fs::status("target").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

// Access lists are stored as such attributes.
TEST_F(Files, AReplacedFileKeepsItsExtendedAttributes) {
  put("f", "old");
  if (setxattr("f", "user.a", "1", 1, 0) != 0 || setxattr("f", "user.b", "22", 2, 0) != 0) {
    GTEST_SKIP() << "this file system has none";
  }
  replaceFile("f", "new");
  EXPECT_EQ(getxattr("f", "user.a", nullptr, 0), 1);
  EXPECT_EQ(getxattr("f", "user.b", nullptr, 0), 2);
}

TEST_F(Files, LinksOnlyToAFreeName) {
  put("a", "first");
  put("b", "second");
  EXPECT_TRUE(linkUnlessTaken("a", "lock", "first"));
  EXPECT_FALSE(linkUnlessTaken("b", "lock", "second"));
  EXPECT_EQ(get("lock"), "first");
}

// The program here is this test program. It refuses to start with only one of its two variables for shards.
TEST_F(Process, StartsAgainWithItsFirstEnvironmentAndOneMoreVariable) {
  const auto changeAndStartAgain = [] {
    setenv("GTEST_TOTAL_SHARDS", "2", 1);
    os::startAgain({"--gtest_filter=None"}, "GTEST_OUTPUT", "xml:started.xml");
  };
  EXPECT_EXIT(changeAndStartAgain(), testing::ExitedWithCode(0), "");
  EXPECT_TRUE(has("started.xml"));
}

// A copy of this program runs the test again, and there replaces itself.
TEST_F(Process, StartsAgainAsTheUpgradeThatHasReplacedIt) {
  if (const fs::path own = read_symlink(os::ownProgram()); own.filename() == "old") {
    fs::remove(own);
    put(own, "#!/bin/sh\ntouch upgraded\n");
    fs::permissions(own, fs::perms::owner_all);
    fs::current_path(own.parent_path());
    fs::remove(root);
    os::startAgain({}, "AGAIN", "1");
  }
  fs::copy_file(read_symlink(os::ownProgram()), "old");
  EXPECT_EQ(std::system("./old --gtest_filter=*.StartsAgainAsTheUpgrade* >out"), 0);
  EXPECT_TRUE(has("upgraded"));
}

TEST_F(Log, StampsEachLineAndFollowsItsWorkerToOtherThreads) {
  const LogScope scope("0.log");
  std::async(std::launch::async, withThisLog([] { say("helper {}", 0); })).get();
  std::async(std::launch::async, [] {
    const LogScope other("1.log");
    say("worker 1");
  }).get();
  std::string shape = get("0.log");
  std::ranges::replace_if(
      shape, [](char c) { return std::isdigit(c) != 0; }, '9');
  EXPECT_EQ(shape, "99999999 99:99:99 helper 9\n");
  EXPECT_EQ(get("1.log").substr(18), "worker 1\n");
}

}  // namespace

}  // namespace gpuowl::inline base
