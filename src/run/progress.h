// Progress lines in the form that AutoPrimeNet reads, the live bar, and the clock that says when to save.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/stopwatch.h"
#include "formats/progress_line.h"
#include "run/meter.h"
#include "run/settings.h"

namespace gpuowl::run {

using formats::formatEta;

class Progress {
 public:
  // `barLabel` names the work on the live bar.
  Progress(std::string barLabel, u64 p, u64 totalIterations, const RunSettings& settings);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Starts timing at `iteration`, with the device idle: at the start of a run and after a rollback. The first
  // call also says how long earlier runs took to get there.
  void start(u64 iteration, double earlierSeconds = 0);
  // Cheap enough for every iteration. Redraws the bar a few times a second.
  void show(u64 iteration);
  // The next line shows this apart from its speed.
  void add(Effort effort);

  [[nodiscard]] bool lineDue(u64 iteration) const { return iteration >= nextLine; }
  // Prints a line, with the device idle. Its speed is the wall time since the last line, less `checkSeconds`, which is
  // shown apart, over the iterations since then. `note` goes at the end.
  void line(std::string_view tag, u64 iteration, u64 res64, double roundOff, double checkSeconds = 0,
            std::string_view note = {});

  // Saves come after 2 s, 4 s, 8 s ... of a run and then every `saveSeconds`, so short runs keep their work too.
  [[nodiscard]] bool saveDue() const;
  void saved() { lastSaveSeconds = run.seconds(); }

  [[nodiscard]] double secondsPerIteration(u64 iteration) const;
  // For a savefile's header: the time of all runs up to `iteration`.
  [[nodiscard]] double totalSeconds(u64 iteration) const;

 private:
  void startWindow(u64 iteration);
  [[nodiscard]] std::string eta(u64 iteration, double speed) const;

  std::string label;
  u64 exponent;
  u64 total;
  bool fixedStep;
  u64 step;
  double saveSeconds;

  std::optional<u64> firstIteration;
  double secondsBefore = 0;
  Stopwatch run;
  Stopwatch sinceLine;
  Stopwatch sinceBar;
  Effort extra;  // since the last line
  u64 lastLine = 0;
  u64 nextLine = 0;
  double lastSpeed = 0;  // seconds per iteration
  double lastSaveSeconds = 0;
};

}  // namespace gpuowl::run
