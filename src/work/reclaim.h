// Taking over from a worker that is not running: by itself in a pool, or by -reclaim.
#pragma once

#include <filesystem>

#include "work/settings.h"
#include "work/work_file.h"

namespace gpuowl::work {

// Whether the folder may have a line, a result or a proof that waits for its worker. Takes no lock.
bool hasLeftovers(const std::filesystem::path& folder);

// Keeps a worker from starting in its folder, and first finishes the results and the moves that it had begun.
class Visit {
 public:
  // Throws FolderInUse if it runs.
  Visit(const WorkSettings& settings, const std::filesystem::path& theirFolder);

  // Whether the pool takes this line of theirs unasked: one of its own, or half-done work that no client watches over.
  [[nodiscard]] bool isOrphan(const WorkItem& item) const;

 private:
  std::filesystem::path folder;
  FolderLock lock;
};

// The line as its heir gets it. In a pool its result goes to the pool, even if it does not say that it came from there.
WorkItem inherited(WorkItem item, const WorkSettings& settings);

// Moves each line in `settings.reclaim` to `ownFile`, with the savefiles and proof residues. Its earlier results stay.
void reclaim(const WorkSettings& settings, const std::filesystem::path& ownFile);

}  // namespace gpuowl::work
