// Trial factoring (TF) as a kind of work: every factor of 2^p - 1 between two powers of 2. docs/trial-factoring.md has
// the method.
#pragma once

#include <filesystem>
#include <functional>

#include "formats/task.h"
#include "run/outcome.h"
#include "run/settings.h"
#include "trial/card.h"
#include "trial/checkpoint.h"

namespace gpuowl::trial {

// Throws InputError for levels out of range, or a known factor that is none.
void checkTask(const Task& task);

// The card is opened anew after each fault or pause. Without one, or for a very small task, the host does the work.
run::Outcome runTrial(const Task& task, const run::RunSettings& settings, const std::function<Card()>& openCard);

inline Range rangeOf(const Task& task) { return {task.exponent, task.bitLow, task.bitHigh}; }
std::filesystem::path checkpointFile(const Range& range, const run::RunSettings& settings);
// For -status, so it changes nothing. No class is done when there is no sound checkpoint.
Checkpoint savedState(const Task& task, const run::RunSettings& settings);
// Once the result is recorded.
void cleanUp(const Range& range, const run::RunSettings& settings);

}  // namespace gpuowl::trial
