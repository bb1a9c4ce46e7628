// -notify: runs the user's program for each event. Events go in order, a few at a time, and the work waits for none.
#pragma once

#include <deque>
#include <filesystem>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/modulus.h"
#include "base/os.h"
#include "base/stopwatch.h"
#include "base/types.h"

namespace gpuowl::control {

enum class EventKind { prime, factor, result, error, stalled, idle };

struct Event {
  EventKind kind;
  std::string device;
  std::string message;
  Modulus modulus{};         // with exponent 0 when no task is concerned
  std::string resultLine{};  // of a prime, a factor or another result
};

class Notifier {
 public:
  // With an empty `programName` it does nothing. The program is looked for in `workFolder` first, and runs there.
  Notifier(const std::string& programName, const std::filesystem::path& workFolder);
  ~Notifier() { flush(); }

  // From any thread.
  void send(const Event& event);
  // Before the process ends: allows the program a moment for the events that are left, and as long as it needs for the
  // finds. Those that a stop or `isHurried` leaves no time for are stored, as are those for which the program cannot be
  // started, and the next run sends them.
  void flush(bool isHurried = false);

 private:
  struct Call {
    Call(const Notifier& owner, std::string_view json)
        : process(owner.program, {}, {.input = json, .folder = owner.folder, .outlivesUs = true}) {}
    os::Child process;
    Stopwatch age;
  };

  // False when there is nothing left to start or to wait for.
  bool advance(double turnSeconds);
  bool hasFinds();
  [[nodiscard]] bool isFindDue() const { return !finds.empty() && !sinceRefused; }
  void startNext();
  void storeFinds();
  void loadFinds();
  void complain(const std::string& what);

  std::filesystem::path folder;
  std::filesystem::path program;
  std::mutex mutex;
  std::deque<std::string> finds;  // primes and factors, which go first and are never dropped
  std::deque<std::string> others;
  std::list<Call> calls;
  std::optional<Stopwatch> sinceRefused;  // the program could not be started for a find
  std::string lastComplaint;
  std::jthread thread;  // last: it uses the members above
};

}  // namespace gpuowl::control
