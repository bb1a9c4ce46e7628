// What a worker knows about the lines of its work files. A file is read again for each task, but a line is parsed, and
// named if it cannot run, only once.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/text_file.h"
#include "formats/work_line.h"

namespace gpuowl::work {

class LineIndex {
 public:
  struct Entry {
    std::size_t index;  // in the file
    u64 exponent;
    bool runsFirst;
  };

  // The lines that may run, in the order of running.
  std::vector<Entry> runnable(const std::filesystem::path& file, const TextFile& lines, bool smallestFirst);

  // Names a line that cannot run, once. refuse() also leaves it out from now on.
  void complain(const std::filesystem::path& file, std::size_t index, std::string_view line, std::string_view cause);
  void refuse(const std::string& line);
  // Its work is under way.
  void forget(const std::string& line) { known.erase(line); }

  bool sawBadLine = false;  // set by each line that cannot run, named or not

 private:
  struct Facts {
    enum class Sort { noWork, bad, first, other } sort = Sort::noWork;
    u64 exponent = 0;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name
  };

  void nameForeign(const std::filesystem::path& file, const TextFile& lines,
                   const std::map<std::size_t, ForeignWork>& foreign);

  std::unordered_map<std::string, Facts, Hash, std::equal_to<>> known;
  std::set<std::string, std::less<>> named;
};

}  // namespace gpuowl::work
