#include <fcntl.h>

#include <csignal>
#include <map>

#include "formats/result_line.h"
#include "work/exit_code.h"
#include "work/fleet.h"
#include "work/reclaim.h"

namespace gpuowl::work {

namespace {

// Copies start with changing numbers of workers, are killed or signalled, and come back under their own names or new
// ones. Meanwhile, and with no lock, a writer appends whole lines to every kind of work file, a buffered one appends
// pieces of lines, and an editor reads a file piece by piece and renames its copy over it. STORM_SEED and STORM_STEPS
// choose another storm or a longer one, and Ctrl-C skips to the check of the results.
class Storm : public Fleet {
 protected:
  // Its tests ask for P-1 first. One test may go on from the P-1 of another, so those results are counted without AID.
  static constexpr u64 UNFACTORED = 1277;
  inline static const fs::path BUFFERED = "pool/worktodo-2.txt", EDITED = "pool/worktodo-3.txt";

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
    const fs::path folder = oneOf<std::string>({"pool", folders[0], folders[1]});
    const fs::path file = oneOf<fs::path>(
        {folder / "worktodo.txt", folder / "worktodo.add", folder / "worktodo-1.txt", BUFFERED, EDITED});
    // A line in an .add file that equals a queued one would be merged with it, and one that an editor brings back is
    // known only by its AID.
    const bool needsAid = file.extension() == ".add" || file == EDITED;
    const std::string aid = needsAid || below(3) > 0 ? fmt::format("{:032X}", ++lastAid) : "";
    const std::string head = aid.empty() ? "" : aid + ',';
    u64 p = oneOf({101, 521, 523, 2207, 4999, 9697});
    std::string line;
    std::string answer;
    switch (below(10)) {
      case 0: do { ++lastCert;
        } while (!isPrime(lastCert));
        p = lastCert;
        put(file.parent_path() / fmt::format("M{}.cert", p), toBytes(p, residueBytes({p})));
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
    if (file == BUFFERED) {
      buffer += line + '\n';
    } else if (file == EDITED) {
      typed += line + '\n';
    } else {
      std::ofstream(root / file, std::ios::app) << line + '\n';
    }
  }

  // It keeps the file open for as long as its buffer is not empty.
  void flushBuffer(u64 bytes) {
    if (writer < 0) { writer = open((root / BUFFERED).c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666); }
    const std::string piece = buffer.substr(0, bytes);
    EXPECT_EQ(write(writer, piece.data(), piece.size()), std::ssize(piece));
    buffer.erase(0, piece.size());
    if (buffer.empty()) { close(std::exchange(writer, -1)); }
  }

  // It reads up to a line's start, so that no mark is read by halves. The file gets no lines but those that it types.
  void edit(u64 lines) {
    if (reader < 0) { reader = open((root / EDITED).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666); }
    std::array<char, 1 << 16> block{};
    const ssize_t count = pread(reader, block.data(), block.size(), std::ssize(editorsCopy));
    const std::string_view rest(block.data(), std::max<ssize_t>(count, 0));
    std::size_t end = 0;
    for (u64 i = 0; i < lines && end < rest.size(); ++i) { end = std::min(rest.find('\n', end), rest.size() - 1) + 1; }
    editorsCopy += rest.substr(0, end);
    if (end > 0) { return; }
    close(std::exchange(reader, -1));
    put("pool/copy", std::exchange(editorsCopy, "") + std::exchange(typed, ""));
    fs::rename(root / "pool/copy", root / EDITED);
  }

  std::string rightAnswer(TaskKind kind, u64 p) {
    std::string& answer = answers[{kind, p}];
    if (!answer.empty()) { return answer; }
    mpz_class x = kind == TaskKind::prp ? 3 : 4;
    const mpz_class modulus = Modulus{p}.value();
    if (kind == TaskKind::prp) {
      mpz_powm(x.get_mpz_t(), x.get_mpz_t(), mpz_class(modulus - 1).get_mpz_t(), modulus.get_mpz_t());
    }
    for (u64 i = 2; kind == TaskKind::ll && i < p; ++i) { x = Modulus{p}.reduce(x * x - 2); }
    return answer = std::to_string(low64(x));
  }

  // Starts the copy of one folder, or strikes it if it runs.
  void disturb() {
    const std::size_t which = below(2);
    std::string& folder = folders.at(which);
    pid_t& copy = copies.at(which);
    if (copy != 0) {
      kill(copy, oneOf({SIGKILL, SIGKILL, SIGKILL, SIGTERM, SIGINT, SIGHUP}));
      const int code = exitCode(std::exchange(copy, 0));
      EXPECT_TRUE(code == -1 || code == 0 || code == static_cast<int>(ExitCode::folderInUse))
          << code << '\n'
          << readTail(root / folder / "gpuowl-0.log", 2000);
      ++strikes;
    }
    if (below(4) == 0) { return; }
    if (below(4) == 0) { folder = allFolders.emplace_back(fmt::format("node{}", allFolders.size())); }
    Words arguments = in(folder, {"-workers", oneOf({"1", "2", "3"}), "-proof", "2", "-cpu", folder});
    // Only -reclaim takes the lines that were put into a folder by hand.
    const std::string& other = allFolders[allFolders.size() - 1 - below(std::min<u64>(allFolders.size(), 4))];
    if (std::ranges::count(folders, other) == 0) {
      arguments.insert(arguments.end(), {"-reclaim", pathText(root / other)});
    }
    if (below(2) == 0) { arguments.emplace_back("-wait"); }
    copy = fork();
    if (copy != 0) { return; }
    for (const int file : {writer, reader}) { close(file); }
    _exit(gpuowl(arguments));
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
        found.push_back(fmt::format("{} {} {}", task.modulus,
                                    isFactoring && task.modulus.exponent == UNFACTORED ? "" : task.aid,
                                    isFactoring ? kindName(result.kind) : residue));
      }
    }
    return found;
  }

  [[nodiscard]] std::vector<fs::path> resultFiles() const {
    std::vector<fs::path> files;
    for (const fs::path& folder : listFolder(root)) {
      for (const fs::path& file : listFolder(folder, "results")) {
        if (file.extension() == ".txt") { files.push_back(file); }
      }
    }
    return files;
  }

  // Nothing reads the draft of a file, which a kill may leave until that file is next written.
  [[nodiscard]] std::vector<fs::path> filesButDrafts() const {
    std::vector<fs::path> files;
    for (const fs::path& path : fs::recursive_directory_iterator(root)) {
      if (path.extension() != ".new") { files.push_back(path); }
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
  Words allFolders{"node0", "node1"};
  std::array<std::string, 2> folders{"node0", "node1"};
  std::array<pid_t, 2> copies{};  // that run in those; 0 for none
  int writer = -1;
  std::string buffer;
  int reader = -1;
  std::string editorsCopy;
  std::string typed;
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
  for (const std::string& folder : folders) { fs::create_directory(folder); }
  std::size_t room = 0;
  for (u64 step = 0; step < setting("STORM_STEPS", 400) && !HasFailure() && !stopRequested(); ++step) {
    if (step % 50 == 0) { room = MOST_BACKLOG - std::min(MOST_BACKLOG, backlog()); }
    if (room > 0 && below(2) == 0) {
      addLine();
      --room;
    }
    if (below(8) == 0) { disturb(); }
    if (below(4) == 0) { flushBuffer(below(60)); }
    if (below(2) == 0) { edit(1 + below(8)); }
    std::this_thread::sleep_for(std::chrono::microseconds(below(10'000)));
  }
  resetStop();
  flushBuffer(buffer.size());
  while (reader >= 0 || !typed.empty()) { edit(100); }
  for (const pid_t copy : copies) {
    if (copy != 0 && kill(copy, SIGKILL) == 0) { exitCode(copy); }
  }
  EXPECT_EQ(gpuowl(in("last", {"-proof", "2"})), 0) << log();
  for (const fs::path& path : filesButDrafts()) {
    if (!pathText(path.filename()).starts_with("worktodo") || fs::is_directory(path)) { continue; }
    EXPECT_EQ(get(path).find("from the pool's"), std::string::npos) << path << " has a line that was not taken over";
  }
  for (const std::string& folder : allFolders) {
    if (!hasLeftovers(folder)) { continue; }
    EXPECT_EQ(gpuowl(in("last", {"-proof", "2", "-reclaim", pathText(root / folder)})), 0) << log();
  }
  fmt::print("{} lines, {} kills and signals, {} folders\n", expected.size(), strikes, allFolders.size());

  Words wrong;
  std::ranges::set_symmetric_difference(sorted(results()), sorted(expected), std::back_inserter(wrong));
  EXPECT_EQ(wrong, Words());
  std::set<std::string> proofs;
  for (const fs::path& proof : listFolder("pool/proof")) { proofs.insert(toHex(md5(get(proof)))); }
  for (const fs::path& file : resultFiles()) {
    for (const std::string& sum : reported("md5", pathText(file))) { EXPECT_TRUE(proofs.contains(sum)) << sum; }
  }
  for (const fs::path& path : filesButDrafts()) {
    const std::string name = pathText(path.filename());
    EXPECT_FALSE(name.ends_with(".taking") || name.starts_with("pending") || name.ends_with(".lck") ||
                 name.find(".leaving") != std::string::npos)
        << path;
    if (name.starts_with("worktodo")) { EXPECT_EQ(get(path), "") << path; }
  }
}

}  // namespace

}  // namespace gpuowl::work
