#include "work/client.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "formats/ini_file.h"
#include "work/worker_files.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

// Either one results file, or one for each of so many workers.
struct Client {
  fs::path results{};
  u64 workers = 0;
};

std::optional<Client> clientOf(const fs::path& folder) {
  auto settings = readIniFile(folder / "prime.ini");
  const auto isOn = [&](const char* mode) { return lowerCase(settings[mode].text) == "true"; };
  if (isOn("prpll")) { return Client{.workers = std::max<u64>(toWhole(settings["numworkers"].text).value_or(1), 1)}; }
  if (const std::string& named = settings["resultsfile"].text; !named.empty()) { return Client{textPath(named)}; }
  if (isOn("gpuowl") || isOn("prmers")) { return Client{WorkerFiles(".").results}; }
  const fs::path iniFile = iniFileIn(folder);
  if (fs::path named = namesIn(iniFile).results; !named.empty()) { return Client{std::move(named)}; }
  const bool isMfaktc = isOn("mfaktc") || isOn("mfakto") || !iniFile.empty() || fileSize(folder / MFAKTC_RESULTS);
  return isMfaktc ? std::optional(Client{MFAKTC_RESULTS}) : std::nullopt;
}

}  // namespace

fs::path iniFileIn(const fs::path& folder) {
  for (const char* name : {"mfaktc.ini", "mfakto.ini"}) {
    if (fileSize(within(folder, name))) { return within(folder, name); }
  }
  return {};
}

IniNames namesIn(const fs::path& iniFile) {
  if (iniFile.empty()) { return {}; }
  auto values = readIniFile(iniFile);
  return {textPath(values["workfile"].text), textPath(values["jsonresultsfile"].text)};
}

std::optional<fs::path> clientResults(const fs::path& folder, std::optional<std::size_t> number) {
  const std::optional<Client> client = clientOf(folder);
  if (!client) { return {}; }
  if (client->workers == 0) { return within(folder, client->results); }
  return WorkerFiles(folder, number < client->workers ? number.value_or(0) : 0).results;
}

fs::path resultsFor(const WorkSettings& settings, std::optional<std::size_t> number, const std::string& origin) {
  if (!settings.results.empty()) { return settings.results; }
  if (!settings.pool.empty() && !origin.empty()) {
    const std::optional<std::size_t> originNumber = WorkerFiles::numberIn(textPath(origin));
    return clientResults(settings.pool, originNumber).value_or(WorkerFiles(settings.pool, originNumber).results);
  }
  std::optional<fs::path> file = clientResults(settings.folder(), number);
  if (!file && !settings.pool.empty()) { file = clientResults(settings.pool); }
  return file.value_or(WorkerFiles(settings.folder(), number).results);
}

std::optional<Sending> sentFrom(const fs::path& folder) {
  if (!fileSize(folder / "prime.ini")) { return {}; }
  Sending sending;
  for (const fs::path& file : listFolder(folder, "results_sent")) {
    forEachLine(file, 0, [&](std::string_view line, u64 /*offset*/) {
      if (line.ends_with('}')) { sending.sent.insert(std::hash<std::string_view>()(sending.lastSent = line)); }
    });
  }
  sending.proofsWaiting = std::ranges::count(listFolder(folder / "proof"), ".proof", &fs::path::extension);
  return sending;
}

std::optional<Sending> sendingOf(const fs::path& folder) {
  std::optional<Sending> sending = sentFrom(folder);
  if (!sending) { return {}; }
  WorkSettings settings;
  settings.run.dir = folder;
  for (const fs::path& file : resultsFiles(settings)) {
    forEachLine(file, 0, [&](std::string_view line, u64 /*offset*/) {
      if (line.ends_with('}')) { sending->count(line); }
    });
  }
  return sending;
}

bool isInSightOfClient(const WorkItem& item) {
  const std::optional<Client> client = clientOf(folderOf(item.file));
  const std::optional<std::size_t> number = WorkerFiles::numberIn(item.file);
  return item.origin.empty() && (!client || (number ? *number < client->workers : client->workers == 0));
}

}  // namespace gpuowl::work
