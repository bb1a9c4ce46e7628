#include "base/stop.h"

#include <atomic>

namespace {
std::atomic<bool> stop{false};
}

void requestStop() { stop = true; }
bool stopRequested() { return stop; }
void resetStop() { stop = false; }
