// The program that sends a folder's results to PrimeNet, as its files show it, and so where each result must go.
#pragma once

#include <filesystem>
#include <optional>
#include <unordered_set>

#include "work/settings.h"
#include "work/work_file.h"

namespace gpuowl::work {

inline constexpr std::string_view MFAKTC_RESULTS = "results.json.txt";

// The folder's mfaktc.ini or mfakto.ini; empty when it has neither.
std::filesystem::path iniFileIn(const std::filesystem::path& folder);
// What such a file calls the work file and the results file; empty where it does not say.
struct IniNames {
  std::filesystem::path work, results;
};
IniNames namesIn(const std::filesystem::path& iniFile);

// The results file that the folder's client reads for the worker of that number. Nothing when it has no client.
std::optional<std::filesystem::path> clientResults(const std::filesystem::path& folder,
                                                   std::optional<std::size_t> number = {});

// For a line of the work file of that number; `origin` is as in a WorkItem. The first of these that there is:
//
//   that of -results
//   for a line from the pool: the one that the pool's client reads, or else the one beside the file that it came from
//   the one that the folder's client reads, or else the one that the pool's does
//   the one beside the line's own file
std::filesystem::path resultsFor(const WorkSettings& settings, std::optional<std::size_t> number,
                                 const std::string& origin = "");

// By AutoPrimeNet's files in the folder.
struct Sending {
  std::unordered_set<std::size_t> sent;  // hashes of result lines
  u64 resultsWaiting = 0;
  u64 proofsWaiting = 0;
  std::string lastSent{};  // a result line

  // It sends each result that is not in its list of those sent.
  void count(std::string_view line) { resultsWaiting += sent.contains(std::hash<std::string_view>()(line)) ? 0 : 1; }
};
// Nothing when it has not run there.
std::optional<Sending> sendingOf(const std::filesystem::path& folder);
// Likewise, but the results are left for the caller to count().
std::optional<Sending> sentFrom(const std::filesystem::path& folder);

// Whether the client sees the line. If not, it would close the assignment at the first result that names it.
bool isInSightOfClient(const WorkItem& item);

}  // namespace gpuowl::work
