#include "base/monitor.h"

namespace gpuowl::inline base {

namespace {

Monitor noMonitor;
thread_local Monitor* currentMonitor = &noMonitor;

}  // namespace

Monitor& threadMonitor() { return *currentMonitor; }

MonitorScope::MonitorScope(Monitor& monitor) : outer(std::exchange(currentMonitor, &monitor)) {}
MonitorScope::~MonitorScope() { currentMonitor = outer; }

}  // namespace gpuowl::inline base
