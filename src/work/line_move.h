// Moving a line from one work file to another, with its files, so that it ends up in exactly one of them.
//
// The mover first stores a ticket, <its own work file>.taking, with a comment that holds the line and a random number.
// A copy of that comment beside the source is the moment at which the line changes hands.
//
//   beside the source    source     destination
//   comment              line
//   comment              line       comment        its files have followed
//   comment              pinned     comment
//                        struck     line           and the ticket is removed
//
// The ticket and these three tell a restart which step is next. Releases 1 and 2 put the comment in place of the line.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "work/work_file.h"

namespace gpuowl::work {

// What a line brings along: only a Cert's start file, or its savefiles too.
enum class MovedFiles { startFile, everything };

// Whether another Cert line in `toFolder` has a start file of the same name.
bool isStartFileInTheWay(const Task& task, const std::filesystem::path& fromFolder,
                         const std::filesystem::path& toFolder);
// Whether the folder holds any of the task's work.
bool isBegunIn(const Task& task, const std::filesystem::path& folder);
// A pool that was once a work folder may hold a task's savefiles. They follow the line, unless the pool's own worker is
// on that exponent.
MovedFiles filesMovedFromPool(const Task& task, const std::filesystem::path& pool,
                              const std::filesystem::path& toFolder);

class Mover {
 public:
  // `file` is the source or the destination of each move, whichever is in the mover's folder. `pool` may be empty.
  Mover(std::filesystem::path file, std::filesystem::path pool)
      : ownFile(std::move(file)), poolFolder(std::move(pool)) {}

  // Completes the move that this run or an earlier one began, if any. False while the destination cannot take a line.
  bool finish() const;  // NOLINT(modernize-use-nodiscard)
  // The last move must be finished. The line is to have `item.origin`.
  void move(const WorkFile& source, const WorkItem& item, const std::filesystem::path& destination,
            MovedFiles movedFiles) const;

  static std::filesystem::path ticketPath(std::filesystem::path file) { return file += ".taking"; }

 private:
  std::filesystem::path ownFile;
  std::filesystem::path poolFolder;
};

}  // namespace gpuowl::work
