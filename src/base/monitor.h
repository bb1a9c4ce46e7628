// How the watchdog and the throttle see a thread's use of its device. Every launch and wait passes through a
// device::Queue, which reports here, so no kind of work can forget to.
#pragma once

#include <utility>

#include "base/finally.h"
#include "base/stopwatch.h"

namespace gpuowl::inline base {

// src/control overrides it; the base class never interferes.
class Monitor {
 public:
  virtual ~Monitor() = default;

  // On any thread: a call of that slowness begins or, if it is negative, ends.
  virtual void beat(int /*slowness*/) {}
  [[nodiscard]] virtual bool isThrottled() const { return false; }
  // The device has been at work for that long, and is idle.
  virtual void rest(double /*busySeconds*/) {}
};

Monitor& threadMonitor();

// Sets the thread's monitor while it lives.
class MonitorScope {
 public:
  explicit MonitorScope(Monitor& monitor);
  MonitorScope(const MonitorScope&) = delete;
  MonitorScope& operator=(const MonitorScope&) = delete;
  ~MonitorScope();

 private:
  Monitor* outer;
};

// Keeps the throttle from this thread while it lives, for work that is timed.
class FullSpeed : Monitor {
 private:
  void beat(int slowness) override { outer.beat(slowness); }

  Monitor& outer = threadMonitor();
  MonitorScope scope{*this};
};

// A call that the device must answer. It may take `slowness` times as long as the watchdog allows.
class DeviceCall {
 public:
  static constexpr int ON_HOST = 0;  // any time at all: this only shows that the work moves
  static constexpr int PLAIN = 1;
  static constexpr int OPENING = 5;  // it compiles kernels, or makes or frees a context

  explicit DeviceCall(int callSlowness = PLAIN, Monitor& watcher = threadMonitor())
      : monitor(watcher), slowness(callSlowness) {
    monitor.beat(slowness);
  }
  DeviceCall(const DeviceCall&) = delete;
  DeviceCall& operator=(const DeviceCall&) = delete;
  ~DeviceCall() { monitor.beat(-slowness); }

 private:
  Monitor& monitor;
  int slowness;
};

// The work since the last rest. Under the throttle it is kept short enough for the desktop to draw every frame.
class TimeSlice {
 public:
  static constexpr double SECONDS = 0.004;

  // Makes a call, and counts its time.
  auto work(const auto& call, int slowness = DeviceCall::PLAIN) {
    const DeviceCall watched(slowness);
    const Stopwatch clock;
    const Finally count([&] { busySeconds += clock.seconds(); });
    return call();
  }

  [[nodiscard]] static bool isThrottled() { return threadMonitor().isThrottled(); }
  [[nodiscard]] double seconds() const { return busySeconds; }
  // With the device idle.
  void end() {
    const double busy = std::exchange(busySeconds, 0);
    if (isThrottled()) { threadMonitor().rest(busy); }
  }

 private:
  double busySeconds = 0;
};

}  // namespace gpuowl::inline base
