// Takes searchers through the classes in ascending order, with the next batch under way while one is audited.
#pragma once

#include <deque>
#include <optional>

#include "base/stopwatch.h"
#include "run/supervisor.h"
#include "trial/searcher.h"

namespace gpuowl::trial {

class Sweep {
 public:
  // The searchers share the range between them. The classes before number `firstClass`, from 0, are done.
  Sweep(std::vector<std::unique_ptr<Searcher>> parts, u32 firstClass, run::Supervisor& overseer);

  // Waits for one more batch, which takes some hundredths of a second. Gives the divisors in it, or nothing when it has
  // failed its audit; the sweep is then of no more use.
  std::optional<std::vector<mpz_class>> advance();

  // -inject: the batches of this class, from 0, look at the wrong numbers.
  void spoil(u32 classNumber) { spoiled = classNumber; }

  [[nodiscard]] u32 classesDone() const { return flights.empty() ? next.classNumber : flights.front().classNumber; }
  [[nodiscard]] bool done() const { return classesDone() == classes.size(); }
  // Candidates a second before the sieve, while it had the device.
  [[nodiscard]] double speed() const;

 private:
  struct Place {
    u32 classNumber = 0;
    u32 part = 0;
    Progression rest{};
  };
  struct Flight {
    u32 classNumber;
    Searcher* searcher;
    Batch batch;
    std::function<Findings()> report;
  };

  void enterPart();
  void launch();
  [[nodiscard]] u32 batchSize(const Searcher& searcher) const;

  std::vector<std::unique_ptr<Searcher>> searchers;
  std::vector<u32> classes;
  run::Supervisor& supervisor;
  Place next;  // the first candidates that are not under way
  std::deque<Flight> flights;
  std::optional<u32> spoiled;

  TimeSlice timeSlice;
  Stopwatch clock;
  double idleBefore;
  double searched = 0;
  u64 audits = 0;
  Stopwatch sinceWatch;
};

}  // namespace gpuowl::trial
