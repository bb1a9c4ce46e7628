#include "work/worker_files.h"

#include <set>
#include <string>

#include "base/files.h"
#include "base/text.h"

namespace gpuowl::work {

WorkerFiles::WorkerFiles(std::optional<std::size_t> number) {
  const std::string suffix = number ? "-" + std::to_string(*number) : "";
  work = "worktodo" + suffix + ".txt";
  results = "results" + suffix + ".txt";
  log = "gpuowl" + suffix + ".log";
}

WorkerFiles WorkerFiles::of(std::size_t worker, std::size_t workers) {
  return workers > 1 || fileSize(WorkerFiles(0).work) ? WorkerFiles(worker) : WorkerFiles();
}

std::vector<WorkerFiles> WorkerFiles::present() {
  std::set<std::optional<std::size_t>> numbers;
  for (const auto& path : listFolder(".")) {
    const std::string stem = pathText(path.stem());
    const std::optional<std::size_t> number = toWhole(stem.substr(stem.find('-') + 1));
    if (const WorkerFiles files(number); path.filename() == files.work || path.filename() == files.log) {
      numbers.insert(number);
    }
  }
  return {numbers.begin(), numbers.end()};
}

}  // namespace gpuowl::work
