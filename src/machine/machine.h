// A worker's device: the only place that chooses an engine, and the commands that time and test the device.
#pragma once

#include <memory>
#include <vector>

#include "engine/engine.h"
#include "formats/task.h"
#include "machine/options.h"

namespace gpuowl::trial {
class SearcherSource;
}

namespace gpuowl::machine {

// One thread uses it. It opens the device when that is first needed, and logs then what it has found.
class Machine {
 public:
  // Throws InputError for a malformed -fft or -use value.
  explicit Machine(const EngineOptions& options);
  Machine(Machine&&) noexcept;
  ~Machine();

  // A task of many `squarings` is worth a few seconds of timing. On a GPU that holds even if this run stops after
  // `iterations`, so that a short run shows the task's real speed. Throws InputError when this exponent cannot run with
  // these options. The result may outlive this.
  std::unique_ptr<EngineSource> engines(Modulus modulus, u64 squarings, std::optional<u64> iterations = {});
  // For work that runs in batches. The result plans only when it is asked, and must not outlive this.
  std::unique_ptr<EngineSource> batchEngines(Modulus modulus);
  // For -selftest: such a source in each arithmetic that the device has and -fft allows, with that one's name.
  std::vector<std::pair<std::string_view, std::unique_ptr<EngineSource>>> batchEnginesOfEachType(Modulus modulus);

  // With -fft gmp no device is used.
  [[nodiscard]] bool usesDevice() const;
  // Opens the device.
  bool isGpu();
  // How many workers would get several times as much done on numbers of that size; 0 when none would.
  u32 betterWorkers(Modulus modulus);
  // For trial factoring, which needs no engine.
  trial::SearcherSource& searchers();

  // These throw Stopped. -bench takes a standard set when it gets no numbers, and -tune its comma list. Trial
  // factoring is part of that set and of the self-test, unless -fft narrows them.
  bool bench(const std::vector<Modulus>& numbers);  // false when a residue was wrong
  bool benchTrial(const Task& task);                // false when a check failed
  bool selftest();                                  // false when it failed
  void tune(const std::string& list, const std::filesystem::path& configFile);

 private:
  struct State;
  std::unique_ptr<State> state;
};

// Gives back all device memory that no engine holds, the drivers' contexts included. Any thread may call it, and
// whatever is needed later is made again.
void releaseDevices();

// Has `handler` called, on any thread, when a driver will give a device only to a new process.
void onProcessRefused(std::function<void()> handler);

// True, once the work is done, when another copy started this one to compile kernels.
bool serveAsHelper(const std::vector<std::string>& arguments);
// Lets this program start such copies of itself.
void allowHelpers();

}  // namespace gpuowl::machine
