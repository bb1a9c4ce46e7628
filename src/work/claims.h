// The tasks that this process has in hand. Two of one exponent would share a folder of savefiles, so they take turns.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "work/locks.h"

namespace gpuowl::work {

// Holds an exponent until its last copy goes.
using Claim = std::shared_ptr<void>;

class Claims {
 public:
  explicit Claims(const FolderLock& folderLock) : folder(folderLock) {}

  // Null when the exponent is held already.
  Claim take(u64 exponent, const std::string& workLine);
  bool isHeld(u64 exponent);

 private:
  void release(u64 exponent);
  void publish() const;

  const FolderLock& folder;
  std::mutex mutex;
  std::map<u64, std::string> workLines;  // by exponent
};

}  // namespace gpuowl::work
