// Two tasks of one exponent share a folder of savefiles, so one process must not have both in hand at once.
#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "base/types.h"

// Holds an exponent until its last copy goes.
using Claim = std::shared_ptr<void>;

class Claims {
 public:
  // Null when the exponent is held already.
  Claim take(u64 exponent) {
    const std::scoped_lock lock(mutex);
    if (!held.insert(exponent).second) { return nullptr; }
    return {this, [exponent](Claims* claims) {
              const std::scoped_lock releasing(claims->mutex);
              claims->held.erase(exponent);
            }};
  }

  bool isHeld(u64 exponent) {
    const std::scoped_lock lock(mutex);
    return held.contains(exponent);
  }

 private:
  std::mutex mutex;
  std::set<u64> held;
};
