// What the user hears of the cofactor after a new factor, unasked: its verdict where the host soon has that, and else
// how to get it.
#pragma once

#include <future>
#include <mutex>

#include "primality/cofactor.h"

namespace gpuowl::primality {

// About how long the host takes for a whole test.
double secondsOnHost(Modulus modulus);

// For any thread. A test that takes more than a moment runs on a thread of its own, so the device goes on.
class CofactorNews {
 public:
  static constexpr double MOMENT_SECONDS = 0.04;

  // After `task` has found factors. The host may take so many `seconds`.
  void tell(const Task& task, const std::set<mpz_class>& found, EarlierResults earlier, double seconds,
            const run::RunSettings& settings);
  // Until all is said, or a stop is requested.
  void wait();

 private:
  std::mutex mutex;
  Modulus tested;  // last, in the background. Its residue serves for further factors.
  std::shared_future<std::optional<mpz_class>> residue;
  std::future<void> told;
};

}  // namespace gpuowl::primality
