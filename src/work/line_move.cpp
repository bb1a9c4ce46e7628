#include "work/line_move.h"

#include <algorithm>
#include <random>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/work_line.h"
#include "primality/cert.h"
#include "work/kinds.h"
#include "work/worker_files.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view VERSION_1 = "gpuowl pool move 1";
constexpr std::string_view VERSION_2 = "gpuowl pool move 2";
constexpr std::string_view BEFORE_LINE = " is taking ";
constexpr u64 MAX_TICKET_BYTES = 1 << 20;

// Stored as a version line and then the first four members, one to a line, with paths as seen from its folder.
// Version 1 ends after the comment.
struct Ticket {
  fs::path source;
  std::string comment;
  fs::path destination;
  Luggage luggage = Luggage::startFile;
  bool isVersion1 = false;  // its mover put the line itself into the destination before it removed the comment

  [[nodiscard]] std::string line() const { return comment.substr(comment.find(BEFORE_LINE) + BEFORE_LINE.size()); }
};

fs::path ticketPath(fs::path ownFile) { return ownFile += ".taking"; }

void writeTicket(const fs::path& ownFile, const Ticket& ticket) {
  const auto textOf = [&](const fs::path& file) { return pathText(seenFrom(folderOf(ownFile), file)); };
  replaceFile(ticketPath(ownFile), fmt::format("{}\n{}\n{}\n{}\n{}\n", VERSION_2, textOf(ticket.source), ticket.comment,
                                               textOf(ticket.destination),
                                               ticket.luggage == Luggage::everything ? "everything" : "start file"));
}

std::optional<Ticket> readTicket(const fs::path& ownFile) {
  const auto text = readFile(ticketPath(ownFile), MAX_TICKET_BYTES);
  if (!text) { return {}; }
  const auto lines = split(*text, '\n');
  const bool isVersion1 = lines.size() == 4 && lines[0] == VERSION_1;
  const bool isVersion2 = lines.size() == 6 && lines[0] == VERSION_2;
  if ((!isVersion1 && !isVersion2) || lines[2].find(BEFORE_LINE) == std::string_view::npos) {
    throw InputError(fmt::format("{}: not a pool move of version 1 or 2; delete it", pathText(ticketPath(ownFile))));
  }
  const auto pathAt = [&](std::size_t index) { return within(folderOf(ownFile), textPath(lines[index])); };
  if (isVersion1) { return Ticket{pathAt(1), std::string(lines[2]), ownFile, Luggage::startFile, true}; }
  return Ticket{pathAt(1), std::string(lines[2]), pathAt(3),
                lines[4] == "everything" ? Luggage::everything : Luggage::startFile};
}

run::RunSettings in(const fs::path& folder) {
  run::RunSettings settings;
  settings.dir = folder;
  return settings;
}

fs::path startFileOf(const Task& task, const fs::path& folder) {
  return task.kind == TaskKind::cert ? primality::certStartFile(in(folder), task.exponent) : fs::path();
}

std::vector<fs::path> filesToCarry(const Task& task, Luggage luggage, const fs::path& fromFolder,
                                   const fs::path& toFolder) {
  if (fs::equivalent(fromFolder, toFolder)) { return {}; }
  std::vector<fs::path> paths = taskFiles(task, in(fromFolder));
  std::erase_if(paths, [&](const fs::path& path) {
    return !fs::exists(path) || (luggage == Luggage::startFile && path != startFileOf(task, fromFolder));
  });
  return paths;
}

bool haveSameContent(const fs::path& a, const fs::path& b) {
  return readPart(a, 0, UINT64_MAX) == readPart(b, 0, UINT64_MAX);
}

// An older file of that name belongs to no line here, but it is not ours to remove.
void copyStartFile(const fs::path& from, const fs::path& to) {
  if (fileSize(to) && !haveSameContent(from, to)) {
    const fs::path aside = fs::path(to) += ".old";
    say("note: {} is not the start file that comes with this line; set aside as {}", pathText(to),
        pathText(aside.filename()));
    renameFile(to, aside);
  }
  replaceFile(to, readPart(from, 0, UINT64_MAX));
}

// A start file is removed from the source only once the comment has arrived, so that a later one of the same name is
// never taken for it.
void handOver(const Ticket& ticket) {
  const WorkFile source(ticket.source);
  if (!source.read().contains(ticket.comment)) { return; }
  const Task task = parseWorkLine(ticket.line()).value_or(Task());
  const fs::path fromFolder = folderOf(ticket.source);
  const fs::path toFolder = folderOf(ticket.destination);
  const std::vector<fs::path> files = filesToCarry(task, ticket.luggage, fromFolder, toFolder);
  const fs::path startFile = startFileOf(task, fromFolder);

  const WorkFile destination(ticket.destination);
  const TextFile there = destination.read();
  if (!there.contains(ticket.comment) && !(ticket.isVersion1 && there.contains(ticket.line()))) {
    for (const fs::path& path : files) {
      (path == startFile ? copyStartFile : movePath)(path, within(toFolder, path.filename()));
    }
    destination.edit([&](TextFile& lines) { lines.append(ticket.comment); });
  }
  if (std::ranges::count(files, startFile) > 0 && haveSameContent(startFile, startFileOf(task, toFolder))) {
    removePath(startFile);
  }
  source.edit([&](TextFile& lines) {
    if (lines.contains(ticket.comment)) { lines.erase(lines.find(ticket.comment)); }
  });
}

void replaceLine(const WorkFile& file, const std::string& line, const std::string& newLine) {
  file.edit([&](TextFile& lines) {
    if (lines.contains(line)) { lines.replace(lines.find(line), newLine); }
  });
}

// The tasks of one exponent in a folder's work files, and those on their way there.
std::vector<Task> tasksIn(const fs::path& folder, u64 exponent) {
  std::vector<Task> tasks;
  for (const WorkerFiles& files : WorkerFiles::present(folder)) {
    const TextFile lines = TextFile::read(files.work, MAX_WORK_FILE_BYTES);
    for (const std::size_t index : lines.linesWith(std::to_string(exponent))) {
      const std::size_t taking = lines[index].find(BEFORE_LINE);
      try {
        const auto task =
            parseWorkLine(lines[index].substr(taking == std::string_view::npos ? 0 : taking + BEFORE_LINE.size()));
        if (task && task->exponent == exponent) { tasks.push_back(*task); }
      } catch (const InputError&) {}
    }
  }
  return tasks;
}

}  // namespace

bool hasRoomFor(const Task& task, Luggage luggage, const fs::path& fromFolder, const fs::path& toFolder) {
  const std::vector<fs::path> arriving = filesToCarry(task, luggage, fromFolder, toFolder);
  if (arriving.empty()) { return true; }
  for (const Task& resident : tasksIn(toFolder, task.exponent)) {
    for (const fs::path& taken : taskFiles(resident, in(toFolder))) {
      if (std::ranges::count(arriving, taken.filename(), &fs::path::filename) > 0) { return false; }
    }
  }
  return true;
}

void beginMove(const WorkFile& source, const std::string& line, const fs::path& destination, Luggage luggage,
               const fs::path& ownFile) {
  std::random_device random;
  const std::string comment = fmt::format("# worker {:08x}{:08x}{}{}", random(), random(), BEFORE_LINE, line);
  writeTicket(ownFile, {source.path(), comment, destination, luggage});
  replaceLine(source, line, comment);
}

void finishMove(const fs::path& ownFile) {
  const auto ticket = readTicket(ownFile);
  if (!ticket) { return; }
  handOver(*ticket);
  replaceLine(WorkFile(ticket->destination), ticket->comment, ticket->line());
  removePath(ticketPath(ownFile));
}

}  // namespace gpuowl::work
