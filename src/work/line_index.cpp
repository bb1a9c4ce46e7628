#include "work/line_index.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.h"
#include "base/paths.h"
#include "work/kinds.h"

namespace gpuowl::work {

namespace fs = std::filesystem;

namespace {

constexpr std::size_t MOST_COMPLAINTS = 20;
constexpr std::size_t MOST_FOREIGN_LINES_NAMED = 3;

}  // namespace

std::vector<LineIndex::Entry> LineIndex::runnable(const fs::path& file, const TextFile& lines, bool smallestFirst) {
  using Sort = Facts::Sort;
  std::map<std::size_t, ForeignWork> foreign;  // by index
  const auto learn = [&](std::size_t index) -> Facts {
    try {
      const auto task = parseWorkLine(lines[index]);
      return task ? Facts{runsFirst(*task) ? Sort::first : Sort::other, task->exponent} : Facts();
    } catch (const ForeignWork& error) { foreign.emplace(index, error); } catch (const InputError& error) {
      complain(file, index, lines[index], error.what());
    }
    return {Sort::bad, 0};
  };

  std::vector<Entry> firsts;
  std::vector<Entry> others;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto found = known.find(lines[i]);
    const Facts facts = found != known.end() ? found->second : known.emplace(lines[i], learn(i)).first->second;
    if (facts.sort == Sort::bad) { sawBadLine = true; }
    if (facts.sort == Sort::first) { firsts.push_back({i, facts.exponent, true}); }
    if (facts.sort == Sort::other) { others.push_back({i, facts.exponent, false}); }
  }
  nameForeign(file, lines, foreign);
  if (smallestFirst) {
    for (auto* entries : {&firsts, &others}) { std::ranges::stable_sort(*entries, {}, &Entry::exponent); }
  }
  others.insert(others.begin(), firsts.begin(), firsts.end());
  return others;
}

void LineIndex::nameForeign(const fs::path& file, const TextFile& lines,
                            const std::map<std::size_t, ForeignWork>& foreign) {
  if (foreign.size() <= MOST_FOREIGN_LINES_NAMED) {
    for (const auto& [index, error] : foreign) { complain(file, index, lines[index], error.what()); }
    return;
  }
  std::set<std::string> keywords;
  for (const auto& [index, error] : foreign) {
    if (keywords.size() < MOST_FOREIGN_LINES_NAMED) { keywords.insert(error.keyword); }
  }
  say("{}:{}: this line and {} more, such as {}, are not work for this program, which runs {}; they are kept",
      pathText(file), foreign.begin()->first + 1, foreign.size() - 1, fmt::join(keywords, ", "), OUR_KEYWORDS);
}

void LineIndex::complain(const fs::path& file, std::size_t index, std::string_view line, std::string_view cause) {
  sawBadLine = true;
  if (named.size() > MOST_COMPLAINTS || !named.emplace(line).second) { return; }
  if (named.size() > MOST_COMPLAINTS) { return say("{}: more lines cannot run; they are kept too", pathText(file)); }
  say("{}:{}: {}; the line is kept", pathText(file), index + 1, cause);
}

void LineIndex::refuse(const std::string& line) { known[line].sort = Facts::Sort::bad; }

}  // namespace gpuowl::work
