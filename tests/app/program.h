// A fixture that runs the whole program, on the CPU, in this process or in a child.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "app/commands.h"
#include "base/sandbox.h"
#include "base/text.h"

namespace gpuowl {

class Program : public Sandbox {
 protected:
  using Words = std::vector<std::string>;

  // The exit code.
  int gpuowl(Words arguments = {}) const {
    arguments.insert(arguments.begin(), {"-fft", "gmp"});
    const int code = static_cast<int>(app::runProgram(arguments));
    std::filesystem::current_path(root);
    return code;
  }

  // Ends the run when it goes out of scope, so a failed assertion does not hang the test.
  struct Running {
    std::future<int> code;
    ~Running() {
      if (code.valid()) { requestStop(); }
    }
  };
  [[nodiscard]] Running start(const Words& arguments = {}) const {
    return {std::async(std::launch::async, [=, this] { return gpuowl(arguments); })};
  }

  pid_t spawn(const Words& arguments, const FileHook& hook = {}) const {
    const pid_t child = fork();
    if (child != 0) { return child; }
    setFileHook(hook);
    _exit(gpuowl(arguments));
  }

  static int exitCode(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  // For each step that a crash could tell from the one before: sets up, dies there, and lets `recover` judge.
  void crashEverywhere(const Words& arguments, const auto& setUp, const auto& recover) {
    namespace fs = std::filesystem;
    constexpr int CRASHED = 77;
    for (int fatalStep = 0; !HasFailure(); ++fatalStep) {
      for (const fs::path& path : listFolder(root)) { fs::remove_all(path); }
      setUp();
      std::atomic<int> steps = 0;
      const int code = exitCode(spawn(arguments, [&](FileStep step, const fs::path& path) {
        const bool visible = step != FileStep::syncFolder && step != FileStep::sync && path.extension() != ".new";
        if (visible && steps++ == fatalStep) { _exit(CRASHED); }
      }));
      if (code != CRASHED) {
        EXPECT_TRUE(code == 0 && fatalStep > 10);
        return;
      }
      SCOPED_TRACE(fatalStep);
      recover();
      for (const fs::path& path : fs::recursive_directory_iterator(root)) {
        EXPECT_TRUE(path.extension() != ".lck" && path.extension() != ".taking") << path;
      }
    }
  }

  // The value of `key` in each line of a results file.
  [[nodiscard]] Words reported(const std::string& key, const std::string& file = "results.txt") const {
    Words values;
    const std::string text = get(file);
    for (const std::string_view line : split(text, '\n')) {
      const std::size_t at = line.find('"' + key + "\":");
      if (at == std::string_view::npos) { continue; }
      const std::string_view rest = line.substr(at + key.size() + 3);
      std::erase(values.emplace_back(rest.substr(0, rest.find_first_of(",}"))), '"');
    }
    return values;
  }

  static Words sorted(Words words) {
    std::ranges::sort(words);
    return words;
  }

  // The exponents of all results in any folder, sorted as text.
  [[nodiscard]] Words allReported() const {
    Words exponents;
    for (const std::filesystem::path& path : std::filesystem::recursive_directory_iterator(root)) {
      if (!pathText(path.filename()).starts_with("results")) { continue; }
      for (const std::string& exponent : reported("exponent", pathText(path))) { exponents.push_back(exponent); }
    }
    return sorted(exponents);
  }

  std::ptrdiff_t linesLogged() { return std::ranges::count(log(), '\n'); }
};

}  // namespace gpuowl
