#include "work/pool.h"

#include <random>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/work_line.h"
#include "primality/cert.h"
#include "work/work_file.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

// The ticket file holds this line, the pool's work file and the comment.
constexpr std::string_view VERSION_LINE = "gpuowl pool move 1";
constexpr std::string_view BEFORE_LINE = " is taking ";
constexpr u64 MAX_TICKET_BYTES = 1 << 20;

fs::path ticketPath(fs::path ownFile) { return ownFile += ".taking"; }

// A Cert's start value follows its line.
void moveCertStart(std::string_view line, const fs::path& poolFolder) {
  const auto task = parseWorkLine(line);
  if (!task || task->kind != TaskKind::cert) { return; }
  const fs::path name = primality::certStartFile({}, task->exponent);
  if (fileSize(poolFolder / name) && !fileSize(name)) {
    replaceFile(name, readPart(poolFolder / name, 0, task->exponent / 8 + 2));
    removePath(poolFolder / name);
  }
}

void deliver(const fs::path& poolFile, std::string_view comment, const fs::path& ownFile) {
  WorkFile pool(poolFile);
  if (!pool.lines().contains(comment)) { return; }
  const std::string_view line = comment.substr(comment.find(BEFORE_LINE) + BEFORE_LINE.size());
  moveCertStart(line, poolFile.parent_path());
  if (WorkFile own(ownFile); !own.lines().contains(line)) {
    own.lines().append(line);
    own.save();
  }
  pool.lines().erase(pool.lines().find(comment));
  pool.save();
}

}  // namespace

bool beginPoolMove(const fs::path& poolFile, const fs::path& ownFile, const LineChooser& choose) {
  WorkFile pool(poolFile);
  const auto index = choose(pool.lines());
  if (!index) { return false; }
  std::random_device random;
  const std::string comment =
      fmt::format("# worker {:08x}{:08x}{}{}", random(), random(), BEFORE_LINE, pool.lines()[*index]);
  replaceFile(ticketPath(ownFile), fmt::format("{}\n{}\n{}\n", VERSION_LINE, pathText(poolFile), comment));
  pool.lines().replace(*index, comment);
  pool.save();
  return true;
}

void finishPoolMove(const fs::path& ownFile) {
  const auto ticket = readFile(ticketPath(ownFile), MAX_TICKET_BYTES);
  if (!ticket) { return; }
  const auto lines = split(*ticket, '\n');
  if (lines.size() != 4 || lines[0] != VERSION_LINE || lines[2].find(BEFORE_LINE) == std::string_view::npos) {
    throw InputError(fmt::format("{}: not a pool move of version 1; delete it", pathText(ticketPath(ownFile))));
  }
  deliver(textPath(lines[1]), lines[2], ownFile);
  removePath(ticketPath(ownFile));
}

}  // namespace gpuowl::work
