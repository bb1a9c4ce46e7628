// The tasks that this process has in hand. Two of one exponent would share a folder of savefiles, so they take turns.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "work/locks.h"

namespace gpuowl::work {

class Claims;

// Holds an exponent while it lives.
class Claim {
 public:
  Claim(Claim&& other) noexcept : claims(std::exchange(other.claims, nullptr)), exponent(other.exponent) {}
  Claim& operator=(Claim&&) = delete;
  ~Claim();

 private:
  friend class Claims;
  Claim(Claims& all, u64 held) : claims(&all), exponent(held) {}

  Claims* claims;
  u64 exponent;
};

class Claims {
 public:
  Claims() = default;
  // Shows the lines to -status.
  explicit Claims(const FolderLock& folderLock) : folder(&folderLock) {}

  // Nothing when the exponent is held already.
  std::optional<Claim> take(u64 exponent, const std::string& workLine);
  bool isHeld(u64 exponent);

 private:
  friend class Claim;
  void release(u64 exponent);
  void publish() const;

  const FolderLock* folder = nullptr;
  std::mutex mutex;
  std::map<u64, std::string> workLines;  // by exponent
};

}  // namespace gpuowl::work
