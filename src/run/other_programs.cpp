#include "run/other_programs.h"

#include <map>

#include "base/files.h"
#include "base/log.h"

namespace gpuowl::run {

namespace fs = std::filesystem;

namespace {

using ProgramsByFile = std::map<std::string, std::string_view>;

// What follows the first letter in Prime95's names. From 10 to 80 million a letter stands for the millions, and it
// moves one place to the right with each run through the alphabet.
std::string prime95Digits(u64 exponent) {
  if (exponent < 10'000'000 || exponent >= 80'000'000) { return fmt::format("{:07}", exponent); }
  const u64 millions = exponent / 1'000'000;
  const u64 place = millions < 35 ? 0 : millions < 61 ? 1 : 2;
  return fmt::format("{:06}", exponent % 1'000'000)
      .insert(place, 1, static_cast<char>('A' + millions - 10 - 25 * place));
}

// `letter` tells the kind of work. A name that is there already keeps its program.
void addPrime95Files(ProgramsByFile& files, char letter, u64 exponent) {
  for (const std::string& name : {letter + std::to_string(exponent), letter + prime95Digits(exponent)}) {
    files.insert({{name, "Prime95"}, {name + ".bu", "Prime95"}});
  }
}

ProgramsByFile savefilesOf(const SaveId& id) {
  const std::string p = std::to_string(id.exponent);
  const char letter = id.kind == SaveKind::pm1 ? 'm' : id.kind == SaveKind::cert ? 'c' : 'p';
  ProgramsByFile files;
  if (letter == 'p') { files = {{'p' + p, "Prime95 or Mlucas"}, {'q' + p, "Mlucas"}, {"m_" + p + ".ckpt", "PrMers"}}; }
  if (id.kind == SaveKind::ll) { files.insert({{'c' + p, "CUDALucas"}, {p + ".ll", "an early GpuOwl"}}); }
  if (id.kind == SaveKind::prp) { files.insert({p + ".owl", "an early GpuOwl"}); }
  addPrime95Files(files, letter, id.exponent);
  return files;
}

void mention(const fs::path& path, std::string_view program) {
  say("note: {} looks like a savefile of {}, which cannot be resumed here; it is left alone",
      pathText(path.lexically_normal()), program);
}

void mentionThoseIn(const fs::path& folder, const ProgramsByFile& files) {
  for (const auto& [name, program] : files) {
    if (fileSize(folder / name)) { mention(folder / name, program); }
  }
}

}  // namespace

void mentionOtherSavefiles(const RunSettings& settings, const SaveId& id) {
  mentionThoseIn(settings.dir, savefilesOf(id));

  const fs::path folder = saveFolder(settings, {id.kind, id.exponent});
  if (id.kind == SaveKind::pm1) {
    for (const char* stage : {"p1", "p2", "p1prp"}) {
      const fs::path theirs = settings.dir / fmt::format("{}-{}", stage, id.exponent);
      if (!listFolder(theirs).empty()) { mention(theirs, "PRPLL"); }
    }
    for (const fs::path& path : listFolder(settings.dir / std::to_string(id.exponent))) {
      const std::string name = pathText(path.filename());
      if (name.find(".p1") != std::string::npos || name.find(".p2") != std::string::npos) { mention(path, "GpuOwl"); }
    }
  }
  constexpr int PRPLL_WORKERS = 4;
  for (int worker = 0; worker < PRPLL_WORKERS; ++worker) {
    const fs::path theirs = (settings.dir / fmt::format("worker-{}", worker) / folder.filename()).lexically_normal();
    if (listFolder(theirs).empty()) { continue; }
    if (listSavefiles(settings, id).empty() && id.kind != SaveKind::pm1 && id.kind != SaveKind::cert) {
      movePath(theirs, folder);
      say("moved the savefiles of an earlier PRPLL from {} to {}", pathText(theirs), pathText(folder));
    } else {
      mention(theirs, "an earlier PRPLL");
    }
  }
}

void mentionOtherCheckpoints(const RunSettings& settings, const Task& task) {
  const u64 p = task.exponent;
  ProgramsByFile files{{fmt::format("M{}.ckp", p), "mfakto or an early mfaktc"},
                       {fmt::format("M{}_{}-{}_420.ckp", p, task.bitLow, task.bitHigh), "mfaktc with 420 classes"}};
  addPrime95Files(files, 'f', p);
  mentionThoseIn(settings.dir, files);
}

}  // namespace gpuowl::run
