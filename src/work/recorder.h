// Turns a finished task into exactly one result line, whatever fails and wherever the process dies.
//
// The steps are: store a receipt, append the result, remove the work line, remove the task's files, remove the receipt.
// Each can be repeated safely. Before the receipt exists, a restart gets the result again from the savefile; after
// that, it repeats the steps.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>

#include "formats/receipt.h"
#include "run/settings.h"
#include "work/claims.h"

namespace gpuowl::work {

// One for each worker. The device never waits for a full disk or a last GCD: host threads see those through.
class Recorder {
 public:
  explicit Recorder(run::RunSettings runSettings) : settings(std::move(runSettings)) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { draining = true; }

  // Takes up the receipts that an earlier run left in the folder, and returns their work lines.
  std::vector<std::string> resume(Claims& claims);

  void report(Receipt receipt, Claim claim);
  // Calls `receipt`, which may take long, on a host thread.
  void reportLater(std::function<Receipt()> receipt, Claim claim);

  // Releases the claims of the reports that have ended, and passes on what one threw.
  void collect();
  // Likewise after waiting for all of them. False when there were none.
  bool drain();

 private:
  struct Job {
    Claim claim;
    std::future<void> done;
  };

  void persist(Receipt receipt) const;

  run::RunSettings settings;
  std::atomic<bool> draining = false;
  std::list<Job> jobs;  // last: its threads use the members above
};

}  // namespace gpuowl::work
