// Engines that go wrong on demand, and that count what they are asked to do.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/bigint.h"
#include "base/errors.h"
#include "engine/engine.h"

namespace gpuowl {

enum class Damage { flipBit, stuckBit, zeros, noise, roundOff, stall, deviceError, lost, memory };

// Every squaring, multiplication, load, copy and read is one operation. They are numbered from 1, across engines.
class FaultyEngines : public EngineSource {
 public:
  explicit FaultyEngines(u64 p) : exponent(p) {}

  Damage damage = Damage::flipBit;
  std::set<u64> faultsAt;          // operations that go wrong
  u64 brokenFrom = UINT64_MAX;     // as do all from this one on,
  int firstSoundRung = INT32_MAX;  // below this rung
  int lastRung = 2;                // a safer plan, and plain kernels
  bool losesAddends = false;       // negative ones, on the first rung
  bool hasStallingLaunches = true;
  u64 lostSnapshot = 0;  // the device is lost while this one, counted from 1, is on its way to the host
  u64 registersThatFit = 1000;
  std::function<void(u64)> onOperation;

  int rung = 0;
  u64 operations = 0;
  u64 squarings = 0;
  u64 snapshots = 0;
  u64 faults = 0;
  int engines = 0;  // alive now
  int registers = 0;
  int peakRegisters = 0;

  std::unique_ptr<Engine> open() override { return std::make_unique<Faulty>(*this); }
  bool retreat() override { return rung < lastRung && ++rung > 0; }
  bool avoidStalls() override { return std::exchange(hasStallingLaunches, false); }

 private:
  struct Held : Storage {
    Held(FaultyEngines& owner, mpz_class initial) : source(owner), value(std::move(initial)) {
      source.peakRegisters = std::max(source.peakRegisters, ++source.registers);
    }
    ~Held() override { --source.registers; }
    FaultyEngines& source;
    mpz_class value;
  };

  class Faulty : public Engine {
   public:
    explicit Faulty(FaultyEngines& owner) : source(owner), p(owner.exponent) { ++source.engines; }
    ~Faulty() override {
      EXPECT_EQ(source.registers, 0) << "a register outlived its engine";
      --source.engines;
    }

    [[nodiscard]] u64 exponent() const override { return p; }
    [[nodiscard]] EngineInfo info() const override {
      return {"FP64", "rung" + std::to_string(source.rung), u64{512} << source.rung, 1, source.registersThatFit};
    }

    Reg load(const mpz_class& value) override { return {std::make_unique<Held>(source, finish(value))}; }
    Snapshot snapshot(const Reg& x) override {
      isLost = isLost || ++source.snapshots == source.lostSnapshot;
      if (isLost) {
        return []() -> mpz_class { throw DeviceLost("the device is lost"); };
      }
      return [value = finish(of(x))] { return value; };
    }
    u64 res64(const Reg& x) override { return low64(finish(of(x))); }
    void copy(Reg& to, const Reg& from) override { of(to) = finish(of(from)); }
    Prepared prepare(const Reg& y) override { return {std::make_unique<Held>(source, finish(of(y)))}; }
    void mul(Reg& x, const Prepared& y) override { of(x) = finish(of(x) * of(y)); }
    void mulDifference(Reg& x, const Prepared& a, const Prepared& b) override {
      of(x) = finish(of(x) * (of(a) - of(b)));
    }
    void add(Reg& x, const Reg& y) override { of(x) = finish(of(x) + of(y)); }
    void sub(Reg& x, const Reg& y) override { of(x) = finish(of(x) - of(y)); }
    Health takeHealth() override { return std::exchange(health, {}); }

   private:
    static mpz_class& of(const auto& handle) { return static_cast<Held&>(*handle.storage).value; }

    void repeat(Reg& x, u64 times, Step step) override {
      for (u64 i = 0; i < times; ++i, ++source.squarings) {
        step = step.next(p);
        const bool lost = source.rung == 0 && source.losesAddends && step.addend < 0;
        of(x) = finish(of(x) * of(x) * step.factor + (mpz_class(lost ? 0 : step.addend) << step.shift));
      }
    }

    mpz_class finish(mpz_class value) {
      if (isLost) { throw DeviceLost("the device is lost"); }
      const u64 operation = ++source.operations;
      if (source.onOperation) { source.onOperation(operation); }
      value = reduce(std::move(value), p);
      const bool broken = operation >= source.brokenFrom && source.rung < source.firstSoundRung;
      if (!broken && !source.faultsAt.contains(operation)) { return value; }
      ++source.faults;
      switch (source.damage) {
        case Damage::deviceError: throw DeviceError("the device has failed");
        case Damage::lost: throw DeviceLost("the device is lost");
        case Damage::memory: throw OutOfDeviceMemory("the device is full");
        case Damage::stuckBit: return (value >> (p / 2)) == 0 ? value : reduce(value | (mpz_class(1) << (p - 9)), p);
        case Damage::zeros: return 0;
        case Damage::noise: return reduce(source.random.get_z_bits(p), p);
        case Damage::roundOff: health.roundOff = 0.5; break;
        case Damage::stall: health.stalled = true; break;
        case Damage::flipBit: break;
      }
      return reduce(value ^ (mpz_class(1) << operation * 7919 % p), p);
    }

    FaultyEngines& source;
    u64 p;
    Health health;
    bool isLost = false;
  };

  u64 exponent;
  gmp_randclass random{gmp_randinit_lc_2exp_size, 64};
};

}  // namespace gpuowl
