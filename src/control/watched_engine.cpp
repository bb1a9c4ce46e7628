#include "control/watched_engine.h"

#include <algorithm>
#include <utility>

#include "base/stopwatch.h"
#include "engine/slab.h"

namespace gpuowl::control {

namespace {

// Without a throttle, slices only keep each call short for the watchdog, and nobody waits for the device.
constexpr double FREE_SLICE_SECONDS = 0.5;
constexpr double MOST_OPERATIONS = 1 << 16;

class WatchedEngine : public Engine {
 public:
  WatchedEngine(std::unique_ptr<Engine> engine, Throttle& workerThrottle, Pulse& workerPulse)
      : inner(std::move(engine)),
        throttle(workerThrottle),
        pulse(workerPulse),
        slowness(inner->info().words > 0 ? 1 : 0) {}

  ~WatchedEngine() override {
    const Pulse::Call call(pulse, slowness);
    inner.reset();
  }

  [[nodiscard]] u64 exponent() const override { return inner->exponent(); }
  [[nodiscard]] EngineInfo info() const override { return inner->info(); }

  // clang-format off
  Reg load(const mpz_class& value) override { return watch([&] { return inner->load(value); }); }
  u64 res64(const Reg& x) override { return watch([&] { return inner->res64(x); }); }
  void copy(Reg& to, const Reg& from) override { watch([&] { inner->copy(to, from); }); }
  Prepared prepare(const Reg& y) override { return watch([&] { return inner->prepare(y); }); }
  void mul(Reg& x, const Prepared& y) override { watch([&] { inner->mul(x, y); }); }
  void mulDifference(Reg& x, const Prepared& a, const Prepared& b) override { watch([&] { inner->mulDifference(x, a, b); }); }
  void add(Reg& x, const Reg& y) override { watch([&] { inner->add(x, y); }); }
  void sub(Reg& x, const Reg& y) override { watch([&] { inner->sub(x, y); }); }
  // clang-format on

  // It is the later call that waits for the device.
  Snapshot snapshot(const Reg& x) override {
    return [value = watch([&] { return inner->snapshot(x); }), &beat = pulse, factor = slowness] {
      const Pulse::Call call(beat, factor);
      return value();
    };
  }

  std::unique_ptr<Slab> makeSlab(u32 count) override {
    const Pulse::Call call(pulse, slowness * OPENING_SLOWNESS);
    auto slab = inner->makeSlab(count);
    return slab ? std::make_unique<WatchedSlab>(std::move(slab), *this) : nullptr;
  }

  Health takeHealth() override {
    awaitDevice();
    return std::exchange(health, {});
  }

 private:
  struct WatchedSlab : Slab {
    WatchedSlab(std::unique_ptr<Slab> innerSlab, WatchedEngine& owner) : slab(std::move(innerSlab)), engine(owner) {}

    // clang-format off
    void put(u32 slot, const Reg& x) override { engine.watch([&] { slab->put(slot, x); }); }
    void multiply(Reg& to, const Reg& x, u32 factor) override { engine.watch([&] { slab->multiply(to, x, factor); }); }
    void take(Reg& to, u32 sum) override { engine.watch([&] { slab->take(to, sum); }); }
    // clang-format on
    // As long as many other operations, so it ends its slice.
    void convolve(Slots sums, Slots a, Slots b, u32 first) override {
      engine.watch([&] { slab->convolve(sums, a, b, first); });
      if (engine.throttled) { engine.endSlice(); }
    }

    std::unique_ptr<Slab> slab;
    WatchedEngine& engine;
  };

  // Time inside a call to the engine.
  class Busy {
   public:
    explicit Busy(WatchedEngine& engine) : total(engine.busySeconds), call(engine.pulse, engine.slowness) {}
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() { total += clock.seconds(); }

   private:
    double& total;
    Pulse::Call call;
    Stopwatch clock;
  };

  template <typename Operation>
  std::invoke_result_t<Operation> watch(const Operation& operation) {
    takeRoom(1);
    const Busy busy(*this);
    return operation();
  }

  void repeat(Reg& x, u64 times, Step step) override {
    while (times > 0) {
      const u64 piece = takeRoom(times);
      const Busy busy(*this);
      inner->square(x, piece, step);
      times -= piece;
      for (u64 i = 0; i < piece && times > 0 && step.shift != 0; ++i) { step = step.next(exponent()); }
    }
  }

  // Of `wanted` operations, as many as the slice has room for. A full slice is ended first.
  u64 takeRoom(u64 wanted) {
    if (done == operations || busySeconds > sliceSeconds()) { endSlice(); }
    const u64 taken = std::min(wanted, operations - done);
    done += taken;
    return taken;
  }

  [[nodiscard]] double sliceSeconds() const { return throttled ? SLICE_SECONDS : FREE_SLICE_SECONDS; }

  // The next slice gets as many operations as should fill it, but at most twice as many as this one had.
  void endSlice() {
    throttled = throttle.isOn();
    if (throttled) {
      awaitDevice();
      throttle.rest(busySeconds);
    }
    const double growth = std::min(2.0, sliceSeconds() / (busySeconds + 1e-9));
    operations = static_cast<u64>(std::clamp(static_cast<double>(done) * growth, 1.0, MOST_OPERATIONS));
    done = 0;
    busySeconds = 0;
  }

  void awaitDevice() {
    const Busy busy(*this);
    const Health latest = inner->takeHealth();
    health.roundOff = std::max(health.roundOff, latest.roundOff);
    health.stalled = health.stalled || latest.stalled;
  }

  std::unique_ptr<Engine> inner;
  Throttle& throttle;
  Pulse& pulse;
  int slowness;   // 0 for the CPU, which cannot hang but can take minutes for one squaring
  Health health;  // taken at the ends of slices, and not yet passed on
  bool throttled = false;
  u64 operations = 1;  // in this slice
  u64 done = 0;
  double busySeconds = 0;
};

}  // namespace

std::unique_ptr<Engine> watchedEngine(std::unique_ptr<Engine> engine, Throttle& throttle, Pulse& pulse) {
  return std::make_unique<WatchedEngine>(std::move(engine), throttle, pulse);
}

}  // namespace gpuowl::control
