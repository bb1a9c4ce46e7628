#include "work/line_move.h"

#include <algorithm>
#include <random>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/work_line.h"
#include "primality/proof_folders.h"
#include "run/save_folder.h"
#include "work/kinds.h"
#include "work/worker_files.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view VERSION_1 = "gpuowl pool move 1";
constexpr std::string_view VERSION_2 = "gpuowl pool move 2";
constexpr std::string_view BEFORE_LINE = " is taking ";
constexpr u64 MAX_TICKET_BYTES = 1 << 20;

// The work line in a mover's comment; any other text as it is.
std::string_view lineIn(std::string_view text) {
  const std::size_t at = text.find(BEFORE_LINE);
  return at == std::string_view::npos ? text : text.substr(at + BEFORE_LINE.size());
}

// Stored as a version line and then the first four members, one to a line, with paths as seen from its folder.
// Version 1 ends after the comment.
struct Ticket {
  fs::path source;
  std::string comment;
  fs::path destination;
  Luggage luggage = Luggage::startFile;
  bool isVersion1 = false;  // its mover put the line itself into the destination before it removed the comment

  [[nodiscard]] std::string line() const { return std::string(lineIn(comment)); }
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

struct Carried {
  fs::path from;
  fs::path to;
};

std::optional<Carried> startFileToCarry(const Task& task, const fs::path& fromFolder, const fs::path& toFolder) {
  const std::optional<fs::path> from = startFile(task, fromFolder);
  if (!from || fs::equivalent(fromFolder, toFolder) || !fs::exists(*from)) { return {}; }
  return Carried{*from, startFile(task, toFolder).value()};
}

// A folder of savefiles gets another name where other work of its exponent has taken the usual one.
std::vector<Carried> savefilesToCarry(const Task& task, const fs::path& fromFolder, const fs::path& toFolder) {
  if (fs::equivalent(fromFolder, toFolder)) { return {}; }
  const std::vector<fs::path> from = taskFiles(task, in(fromFolder));
  const std::vector<fs::path> to = taskFiles(task, in(toFolder));
  std::vector<Carried> files;
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (fs::exists(from[i])) { files.push_back({from[i], to.at(i)}); }
  }
  return files;
}

// Residues under a -tmpDir elsewhere stay, and the savefiles' folder still leads to them. Those under one inside the
// line's folder would be lost with it, so they join the savefiles.
void gatherProofResidues(u64 exponent, const fs::path& folder) {
  const run::RunSettings theirs = in(fs::canonical(folder));
  const fs::path home = run::saveFolder(theirs, {SaveKind::prp, exponent}) / "proof";
  for (const fs::path& residues : primality::proofResidueFolders(theirs, exponent)) {
    if (residues != home && seenFrom(theirs.dir, residues).is_relative()) { movePath(residues, home); }
  }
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
  const std::optional<Carried> start = startFileToCarry(task, fromFolder, toFolder);

  const WorkFile destination(ticket.destination);
  const TextFile there = destination.read();
  if (!there.contains(ticket.comment) && !(ticket.isVersion1 && there.contains(ticket.line()))) {
    if (start) { copyStartFile(start->from, start->to); }  // first, as a Cert's savefiles are found by it
    if (ticket.luggage == Luggage::everything) {
      if (makesProof(task)) { gatherProofResidues(task.exponent, fromFolder); }
      for (const auto& [from, to] : savefilesToCarry(task, fromFolder, toFolder)) { movePath(from, to); }
    }
    destination.edit([&](TextFile& lines) { lines.append(ticket.comment); });
  }
  if (start && haveSameContent(start->from, start->to)) { removePath(start->from); }
  source.edit([&](TextFile& lines) {
    if (lines.contains(ticket.comment)) { lines.erase(lines.find(ticket.comment)); }
  });
}

void replaceLine(const WorkFile& file, const std::string& line, const std::string& newLine) {
  file.edit([&](TextFile& lines) {
    if (lines.contains(line)) { lines.replace(lines.find(line), newLine); }
  });
}

// Whether a work file of the folder has a line with the same start file as `task`, or has one on its way there.
bool needsSameStartFile(const fs::path& folder, const Task& task) {
  for (const WorkerFiles& files : WorkerFiles::present(folder)) {
    const TextFile lines = TextFile::read(files.work, MAX_WORK_FILE_BYTES);
    for (const std::size_t index : lines.linesWith(std::to_string(task.exponent))) {
      try {
        const auto other = parseWorkLine(lineIn(lines[index]));
        if (other && startFile(*other, folder) == startFile(task, folder)) { return true; }
      } catch (const InputError&) {}  // the queue names such lines
    }
  }
  return false;
}

// Whether a copy that runs in the folder has a task of that exponent in hand.
bool isAtWorkOn(const fs::path& folder, u64 exponent) {
  return std::ranges::count(tasksInHand(folder).value_or(std::vector<Task>()), exponent, &Task::exponent) != 0;
}

}  // namespace

std::optional<fs::path> fileInTheWay(const Task& task, Luggage luggage, const fs::path& fromFolder,
                                     const fs::path& toFolder) {
  const std::optional<Carried> start = startFileToCarry(task, fromFolder, toFolder);
  if (start && needsSameStartFile(toFolder, task)) { return start->to; }
  if (luggage == Luggage::startFile) { return {}; }
  for (const auto& [from, to] : savefilesToCarry(task, fromFolder, toFolder)) {
    if (fs::exists(to) && !fs::is_empty(to)) { return to; }
  }
  return {};
}

Luggage luggageFromPool(const Task& task, const fs::path& pool, const fs::path& toFolder) {
  if (savefilesToCarry(task, pool, toFolder).empty()) { return Luggage::startFile; }
  // The run there may have had -tfFirst or not, and each view hides the other's progress.
  const auto isBegun = [&](bool trialFirst) {
    run::RunSettings theirs = in(pool);
    theirs.trialFirst = trialFirst;
    return taskState(task, theirs).isBegun();
  };
  const bool follows = (isBegun(false) || isBegun(true)) && !isAtWorkOn(pool, task.exponent) &&
                       !fileInTheWay(task, Luggage::everything, pool, toFolder);
  return follows ? Luggage::everything : Luggage::startFile;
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
