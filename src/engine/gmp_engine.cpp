#include "engine/gmp_engine.h"

#include <utility>

#include "base/bigint.h"

namespace gpuowl::inline engine {

namespace {

constexpr u64 HOST_BUDGET_BYTES = u64{1} << 30;

struct Integer : Storage {
  explicit Integer(mpz_class initial) : value(std::move(initial)) {}
  mpz_class value;
};

mpz_class& valueOf(const auto& handle) { return static_cast<Integer&>(*handle.storage).value; }

class GmpEngine : public Engine {
 public:
  explicit GmpEngine(u64 exponent) : p(exponent) {}

  [[nodiscard]] u64 exponent() const override { return p; }
  [[nodiscard]] EngineInfo info() const override { return {"GMP", "gmp", 0, p / 4 + 1, HOST_BUDGET_BYTES}; }

  Reg load(const mpz_class& value) override { return {std::make_unique<Integer>(reduce(value, p))}; }
  Snapshot snapshot(const Reg& x) override {
    return [value = valueOf(x)] { return value; };
  }
  u64 res64(const Reg& x) override { return low64(valueOf(x)); }
  void copy(Reg& to, const Reg& from) override { valueOf(to) = valueOf(from); }

  Prepared prepare(const Reg& y) override { return {std::make_unique<Integer>(valueOf(y))}; }
  void mul(Reg& x, const Prepared& y) override { set(x, valueOf(x) * valueOf(y)); }
  void mulDifference(Reg& x, const Prepared& a, const Prepared& b) override {
    set(x, valueOf(x) * (valueOf(a) - valueOf(b)));
  }
  void add(Reg& x, const Reg& y) override { set(x, valueOf(x) + valueOf(y)); }
  void sub(Reg& x, const Reg& y) override { set(x, valueOf(x) - valueOf(y)); }

  Health takeHealth() override { return {}; }

 private:
  void repeat(Reg& x, u64 times, Step step) override {
    for (u64 i = 0; i < times; ++i) {
      step = step.next(p);
      mpz_class next = valueOf(x) * valueOf(x);
      if (step.factor != 1) { next *= step.factor; }
      if (step.addend != 0) { next += mpz_class(step.addend) << step.shift; }
      set(x, std::move(next));
    }
  }

  void set(Reg& x, mpz_class value) const { valueOf(x) = reduce(std::move(value), p); }

  u64 p;
};

class GmpSource : public EngineSource {
 public:
  explicit GmpSource(u64 exponent) : p(exponent) {}
  std::unique_ptr<Engine> open() override { return makeGmpEngine(p); }
  bool retreat() override { return false; }

 private:
  u64 p;
};

}  // namespace

std::unique_ptr<Engine> makeGmpEngine(u64 exponent) { return std::make_unique<GmpEngine>(exponent); }
std::unique_ptr<EngineSource> gmpEngines(u64 exponent) { return std::make_unique<GmpSource>(exponent); }

}  // namespace gpuowl::inline engine
