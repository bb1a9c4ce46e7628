// A fixture that runs each test in an empty current folder of its own and collects what it logs.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <random>
#include <string>
#include <thread>

#include "base/files.h"
#include "base/log.h"
#include "base/stop.h"

namespace gpuowl {

class Sandbox : public testing::Test {
 protected:
  Sandbox() {
    std::filesystem::create_directories(root);
    std::filesystem::current_path(root);
    setLogListener([this](std::string_view line) {
      const std::scoped_lock lock(mutex);
      (logged += line) += '\n';
    });
  }

  ~Sandbox() override {
    setLogListener({});
    setFileHook({});
    resetStop();
    std::filesystem::current_path(outside);
    std::filesystem::remove_all(root);
  }

  // As another program would write it: past the file hook.
  void put(const std::filesystem::path& path, std::string_view content) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path, std::ios::binary) << content;
  }
  [[nodiscard]] std::string get(const std::filesystem::path& path) const { return readPart(root / path, 0, 1 << 26); }
  [[nodiscard]] bool has(const std::filesystem::path& path) const { return std::filesystem::exists(root / path); }

  std::string log() {
    const std::scoped_lock lock(mutex);
    return logged;
  }

  testing::AssertionResult said(std::string_view text) {
    if (log().find(text) != std::string::npos) { return testing::AssertionSuccess(); }
    return testing::AssertionFailure() << "no '" << text << "' in:\n" << log();
  }

  // The limit only keeps a broken build from hanging.
  static bool eventually(const auto& condition) {
    for (int i = 0; i < 6'000 && !condition(); ++i) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }
    return static_cast<bool>(condition());
  }

  const std::filesystem::path outside = std::filesystem::current_path();
  const std::filesystem::path root = scratch() / ("gpuowl-test-" + std::to_string(std::random_device()()));

 private:
  // In memory where that is possible: syncing a real disk would take most of the tests' time.
  static std::filesystem::path scratch() {
    return std::filesystem::is_directory("/dev/shm") ? "/dev/shm" : std::filesystem::temp_directory_path();
  }

  std::mutex mutex;
  std::string logged;
};

}  // namespace gpuowl
