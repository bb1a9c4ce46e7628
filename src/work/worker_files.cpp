#include "work/worker_files.h"

#include <algorithm>
#include <set>
#include <string>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "work/add_file.h"
#include "work/client.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

constexpr std::string_view WORK_FILE_NOTE = ".gpuowl.workfile";

WorkerFiles::WorkerFiles(const fs::path& folder, std::optional<std::size_t> workerNumber) : number(workerNumber) {
  const std::string suffix = number ? "-" + std::to_string(*number) : "";
  work = within(folder, "worktodo" + suffix + ".txt");
  results = within(folder, "results" + suffix + ".txt");
  log = within(folder, "gpuowl" + suffix + ".log");
}

WorkerFiles::WorkerFiles(const WorkSettings& settings, std::optional<std::size_t> workerNumber)
    : WorkerFiles(settings.folder(), workerNumber) {
  if (!number && !settings.workFile.empty()) { work = settings.workFile; }
}

WorkerFiles WorkerFiles::of(std::size_t worker, std::size_t workers, const WorkSettings& settings) {
  const bool numbered = workers > 1 || fileSize(WorkerFiles(settings, 0).work);
  return numbered ? WorkerFiles(settings, worker) : WorkerFiles(settings);
}

std::vector<WorkerFiles> WorkerFiles::present(const fs::path& folder) {
  std::set<std::optional<std::size_t>> numbers;
  for (const char* prefix : {"worktodo", "gpuowl"}) {
    for (fs::path path : listFolder(folder, prefix)) {
      if (path.extension() == ".taking") { path.replace_extension(); }
      if (path.extension() == ".add") { path.replace_extension(".txt"); }
      const WorkerFiles files(".", numberIn(path));
      if (path.filename() == files.work || path.filename() == files.log) { numbers.insert(files.number); }
    }
  }
  std::vector<WorkerFiles> sets;
  if (const std::string name = readPart(folder / WORK_FILE_NOTE, 0, 1 << 12); !name.empty()) {
    sets.emplace_back(folder).work = within(folder, textPath(name));
  }
  for (const auto& found : numbers) { sets.emplace_back(folder, found); }
  return sets;
}

std::vector<WorkerFiles> WorkerFiles::present(const WorkSettings& settings) {
  std::vector<WorkerFiles> sets{WorkerFiles(settings)};
  std::ranges::copy_if(present(settings.folder()), std::back_inserter(sets),
                       [](const WorkerFiles& files) { return files.number.has_value(); });
  return sets;
}

std::optional<std::size_t> WorkerFiles::numberIn(const fs::path& file) {
  const std::string stem = pathText(file.stem());
  return toWhole(stem.substr(stem.find('-') + 1));
}

void noteWorkFile(const WorkSettings& settings) {
  const fs::path work = WorkerFiles(settings).work, note = settings.folder() / WORK_FILE_NOTE;
  if (work == WorkerFiles(settings.folder()).work) { return; }
  const std::string name = pathText(seenFrom(settings.folder(), work));
  if (readPart(note, 0, name.size() + 1) != name) { replaceFile(note, name); }
}

std::set<fs::path> resultsFiles(const WorkSettings& settings) {
  if (!settings.results.empty()) { return {settings.results}; }
  std::set<fs::path> paths;
  for (const fs::path& path : listFolder(settings.folder(), "results")) {
    const fs::path name = path.filename();
    if (name == WorkerFiles(".", WorkerFiles::numberIn(name)).results) {
      paths.insert(within(settings.folder(), name));
    }
  }
  if (const auto file = clientResults(settings.folder())) { paths.insert(*file); }
  return paths;
}

void mentionMisnamedWorkFiles(const fs::path& folder, std::vector<WorkerFiles> sets) {
  sets.emplace_back(folder);  // where names have no case, WorkToDo.txt is this set's
  for (const fs::path& path : listFolder(folder)) {
    const std::string name = lowerCase(pathText(path.filename()));
    const bool hasEnding = name.ends_with(".txt") || name.ends_with(".ini") || name.ends_with(".add");
    if (name != "worktodo" && !(name.starts_with("worktodo") && hasEnding)) { continue; }
    std::error_code ignored;
    const auto isRead = [&](const WorkerFiles& files) {
      return fs::equivalent(files.work, path, ignored) || fs::equivalent(addFileOf(files.work), path, ignored);
    };
    if (std::ranges::none_of(sets, isRead) && fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored)) {
      say("note: {} is not read; work goes in worktodo.txt", pathText(within(folder, path.filename())));
    }
  }
}

}  // namespace gpuowl::work
