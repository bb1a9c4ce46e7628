// The kernels on the test device, and the audit of what they report.

#include <random>

#include "base/bigint.h"
#include "base/sandbox.h"
#include "base/text.h"
#include "device/queue.h"
#include "device/sources.h"
#include "device/test_device.h"
#include "gpu/gpu.h"
#include "trial/audit.h"
#include "trial/brute_force.h"
#include "trial/known.h"
#include "trial/split.h"
#include "trial/sweep.h"
#include "trial/trial.h"

namespace gpuowl::trial {
namespace {

Card testCard() { return {{&testDevice()}, gpu::reportedHardware(testDevice())}; }

class Searches : public Sandbox {};
class Host : public Sandbox {};

TEST_F(Searches, FindAKnownFactorInEveryArithmetic) {
  EXPECT_TRUE(selftest(testCard())) << log();
  for (const char* name : {"OK montgomery81", "OK montgomery86", "OK montgomery95", "OK barrett66_fp64",
                           "OK barrett79_fp64", "OK barrett81_fp64"}) {
    EXPECT_TRUE(said(name));
  }
}

// Its roundings add up only for rare residues, of the greatest size and at the ends of a form's range.
TEST(MixedArithmetic, SquaresExactlyAtItsLimits) {
  constexpr const char* KERNEL = R"(
    typedef struct { long a, b; } Halves;
    KERNEL void square(global Halves* values, ulong firstLow, uint firstHigh, ulong step) {
      const uint i = get_global_id(0);
      const Halves x = values[i];
      const Residue y = squareStep((Residue){x.a * 0x1p32 * A_SCALE, x.b * B_SCALE, as_uint2((x.a << 32) + x.b + 0x80000000)},
                                   modulusOf(originOf((Wide){firstLow, firstHigh}, step), i), 1);
      values[i] = (Halves){y.a / A_SCALE / 0x1p32, y.b / B_SCALE};
    })";
  const Card card = testCard();
  if (!card.hardware.fp64) { GTEST_SKIP() << "this needs FP64"; }
  constexpr u64 COUNT = 1 << 16, STEP = stepOf(10'007);
  std::mt19937_64 random(34);
  device::Queue queue(testDevice());
  for (const auto& [low, high, atTop] : {std::tuple{LEAST_MIXED_BITS, 60U, false},
                                         {LEAST_QUICK_BITS, 70U, false},
                                         {78, MOST_MIXED_BITS - 1, true},
                                         {79, MOST_MIXED_BITS, true}}) {
    Method method = deviceMethods({{10'007}, static_cast<u32>(low), high}, card.hardware, Fallback::plain).back();
    method.arithmetic = KernelKind::barrett;
    const mpz_class first = atTop ? mpz_class((mpz_class(255) << (high - 8)) / 1001 * 1001) : (mpz_class(1) << low) + 1;
    const auto joined = [](const auto& x) -> mpz_class {
      return mpz_class(static_cast<double>(x[0]) * 0x1p32) + mpz_class(static_cast<double>(x[1]));
    };

    const double most = first.get_d() * (low == LEAST_QUICK_BITS ? 1.125 : 1) / 0x1p32;
    std::vector<std::array<i64, 2>> values(COUNT), squares(COUNT);
    for (auto& [a, b] : values) {
      a = static_cast<i64>(most * std::uniform_real_distribution(0.99, 1.0)(random)) * (random() % 2 == 0 ? 1 : -1);
      b = static_cast<i32>(0x8000'0000 + random() % 200'000 - 100'000);
    }
    const device::Buffer buffer = queue.allocate(COUNT * sizeof values[0]);
    queue.writeNow(buffer, values.data());
    const auto kernel = card.compiler.kernel(
        {"mixed", definitionsOf(method) + device::splicedSource("trial/search.cl") + KERNEL, "-cl-std=CL1.2"}, "square",
        method.threads);
    queue.launch(*kernel, COUNT / method.threads, {buffer, low64(first), static_cast<u32>(low64(first >> 64)), STEP});
    queue.readNow(squares.data(), buffer);
    for (u64 i = 0; i < COUNT; ++i) {
      const mpz_class q = first + toBig(i * STEP), x = joined(values[i]), y = joined(squares[i]);
      ASSERT_TRUE((2 * x * x - y) % q == 0 && 5 * abs(y) < 6 * q) << "2 * " << x << "^2 mod " << q << " is not " << y;
    }
  }
}

TEST(TrialContract, ListsEveryDefinitionOfTheHost) {
  const std::string_view contract = device::kernelFiles().at("trial/contract.h");
  const Method method = deviceMethods({{140'100'013}, 76, 77}, testCard().hardware, Fallback::none).front();
  const std::string header = definitionsOf(method);
  ASSERT_TRUE(header.starts_with("#define LEADING "));
  for (const std::string_view line : split(trimmed(header), '\n')) {
    EXPECT_NE(contract.find(fmt::format(" {}", split(line, ' ').at(1))), std::string_view::npos) << line;
  }
}

TEST_F(Searches, FindWhatBruteForceFindsAndRecoverFromAWrongClass) {
  const Task task{.kind = TaskKind::tf, .modulus = {111269}, .bitLow = 1, .bitHigh = 41};
  run::RunSettings settings;
  settings.inject = 5;
  SearcherSource source(testCard);
  const Result result = runTrial(task, settings, source).result.value();
  EXPECT_EQ(result.kernel, "montgomery41");
  EXPECT_EQ(result.errors.total(), 1U);
  EXPECT_TRUE(said("111269 EE 4/960"));

  const std::set<mpz_class> expected = bruteForce(rangeOf(task));
  EXPECT_GE(expected.size(), 3U);  // in several classes
  EXPECT_EQ(result.factors, std::vector(expected.begin(), expected.end()));
}

TEST_F(Searches, GiveWayToPlainOnesWhenTheirAssemblyFails) {
  Card card = testCard();
  if (!card.hardware.cpu) { GTEST_SKIP() << "this needs a device that knows no PTX"; }
  card.hardware.vendor = plan::Vendor::nvidia;
  card.hardware.tier = 90;
  const Task task{.kind = TaskKind::tf, .modulus = {111269}, .bitLow = 32, .bitHigh = 41};
  run::RunSettings settings;
  settings.iterations = 3;
  SearcherSource source([&] { return card; });
  runTrial(task, settings, source);
  EXPECT_TRUE(said("with a safer plan") && said("with montgomery41_plain"));
  EXPECT_EQ(taskState(task, settings).percent, 0.31);  // 3 classes
}

// The first exponents are among the sieve's own primes, one in each tier.
TEST_F(Searches, ServeAnyExponentWithOneProgram) {
  Card card = testCard();
  card.compiler.dumpDir = root / "programs";
  SearcherSource source([&] { return card; });
  size_t factors = 0;
  for (const Range range : {Range{{59}, 1, 33},
                            {{53}, 20, 33},
                            {{97}, 1, 33},
                            {{1013}, 1, 34},
                            {{10007}, 1, 38},
                            {{900'000'011}, 1, 50},
                            {{900'000'083}, 40, 51},
                            {{900'000'131}, 1, 33},
                            {{4'294'967'311}, 1, 53}}) {
    const Task task{.kind = TaskKind::tf, .modulus = range.modulus, .bitLow = range.lowBits, .bitHigh = range.highBits};
    const Result result = runTrial(task, {}, source).result.value();
    EXPECT_TRUE(result.kernel.starts_with("montgomery") && result.errors.total() == 0) << log();
    SearcherSource host;
    EXPECT_EQ(result.factors, runTrial(task, {}, host).result.value().factors) << range.modulus.exponent;
    factors += result.factors.size();
  }
  EXPECT_GE(factors, 8U);
  EXPECT_LE(std::ranges::count(listFolder("programs"), ".cl", &std::filesystem::path::extension), 1);
}

TEST_F(Searches, FindWhatBruteForceFindsOfWagstaffNumbers) {
  SearcherSource device(testCard), host;
  size_t factors = 0;
  for (const Range range : {Range{{29, 1}, 1, 20}, {{1013, 1}, 1, 28}, {{6'100'483, 1}, 1, 41}}) {
    const Task task{.kind = TaskKind::tf, .modulus = range.modulus, .bitLow = range.lowBits, .bitHigh = range.highBits};
    const std::set<mpz_class> expected = bruteForce(range);
    for (SearcherSource* source : {&device, &host}) {
      EXPECT_EQ(runTrial(task, {}, *source).result.value().factors, std::vector(expected.begin(), expected.end()));
    }
    factors += expected.size();
  }
  EXPECT_GE(factors, 3U);
  EXPECT_FALSE(said(" EE "));
  const Task prime{.kind = TaskKind::tf, .modulus = {7, 1}, .bitLow = 1, .bitHigh = 10};
  EXPECT_TRUE(runTrial(prime, {}, host).result.value().factors.empty());  // 43 is the number itself
}

// Notes which values of k it is given, and has a host's searcher test them.
class NotingSearcher : public Searcher {
 public:
  NotingSearcher(const Method& how, std::vector<u64>& noted) : Searcher(how), host(hostSearcher(how)), ks(noted) {}

  [[nodiscard]] u32 maxSegments() const override { return 50; }
  SpotCheck& recount() override { return host->recount(); }
  std::function<Findings()> start(const Batch& batch) override {
    EXPECT_LE(batch.segments.size(), maxSegments());
    Findings all;
    for (u32 n = 0; n < batch.segments.size(); ++n) {
      const Segment& segment = batch.segments[n];
      EXPECT_TRUE(segment.length <= method.segmentBits && segment.start + segment.length <= reach(segment.shift));
      const u64 firstK = low64(candidate(batch, {n, 0}) / toBig(2 * method.range.modulus.exponent));
      for (u64 i = 0; i < segment.length; ++i) { ks.push_back(firstK + i * CLASS_MODULUS); }
      const Findings one = host->start({batch.base, {segment}, batch.nearBits})();
      for (const Hit hit : one.hits) { all.hits.push_back({n, hit.place}); }
      all.tested.push_back(one.tested.at(0));
    }
    return [all] { return all; };
  }

 private:
  std::unique_ptr<Searcher> host;
  std::vector<u64>& ks;
};

TEST(Sweeps, GiveOutEachCandidateOnceHoweverClassesAndBatchesFall) {
  constexpr u64 P = 1'000'003;
  const std::vector<u32> classes = classesOf({P});
  for (const auto& [low, high, segmentBits, groups] :
       {std::array<u32, 4>{1, 30, 64, 9}, {33, 34, 64, 1}, {1, 37, 3, 1}, {36, 38, 7, 40}, {38, 39, 1, 2}}) {
    Method method = hostMethod({{P}, low, high});
    method.segmentBits = segmentBits;
    method.groupsAtOnce = groups;
    std::vector<u64> given, expected;
    std::vector<std::unique_ptr<Searcher>> searchers;
    searchers.push_back(std::make_unique<NotingSearcher>(method, given));
    for (Sweep sweep(std::move(searchers), 3, *run::plainSupervisor()); !sweep.done();) {
      ASSERT_TRUE(sweep.advance());
    }
    for (u64 k = 1; 2 * k * P < u64{1} << high; ++k) {
      const bool isLeft = k % CLASS_MODULUS >= classes[3] && std::ranges::binary_search(classes, k % CLASS_MODULUS);
      if (isLeft && 2 * k * P >= u64{1} << low) { expected.push_back(k); }
    }
    std::ranges::sort(given);
    EXPECT_EQ(given, expected) << low << " to " << high;
  }
}

TEST(Methods, CoverTheRangeWithKernelsThatHoldIt) {
  plan::Hardware hardware;
  hardware.fp64 = true;
  for (u32 low = 0; low < MAX_BITS; ++low) {
    for (u32 high = std::max(low + 1, 33U); high <= MAX_BITS; ++high) {
      u32 reached = low;
      for (const Method& method : deviceMethods({{1009}, low, high}, hardware, Fallback::none)) {
        ASSERT_EQ(firstK(1009, std::exchange(reached, method.range.highBits)), firstK(1009, method.range.lowBits));
        ASSERT_TRUE(method.arithmetic == KernelKind::gmp ||
                    std::cmp_less_equal(std::bit_width(method.sieveLimit), method.range.lowBits));
        ASSERT_TRUE(method.arithmetic != KernelKind::barrett ||
                    method.range.lowBits >= (high <= MOST_MIXED_BITS ? LEAST_MIXED_BITS : 2 * BARRETT_SPLIT(high) + 6));
      }
      ASSERT_EQ(reached, high);
    }
  }
}

TEST(Methods, LeaveAnEmptyRangeToTheHost) {
  SearcherSource source(testCard);
  ASSERT_NE(source.methodsFor({{1009}, 60, 61}, Fallback::none).back().arithmetic, KernelKind::gmp);
  const std::vector<Method> methods = source.methodsFor({{37}, 36, 36}, Fallback::none);
  ASSERT_EQ(methods.size(), 1);
  EXPECT_EQ(methods[0].arithmetic, KernelKind::gmp);
}

TEST(Methods, TakeFp64OnlyWhereItIsFastAndHasNotFailed) {
  plan::Hardware hardware;
  const auto name = [&](Fallback fallback) { return deviceMethods(WAVEFRONT, hardware, fallback).back().name(); };
  EXPECT_EQ(name(Fallback::none), "montgomery77");
  hardware.fp64 = true;
  EXPECT_EQ(name(Fallback::none), "barrett77_fp64");
  EXPECT_EQ(name(Fallback::integer), "montgomery77");
  EXPECT_EQ(name(Fallback::plain), "montgomery77_plain");
  hardware.fp64Slowness = 16;
  EXPECT_EQ(name(Fallback::none), "montgomery77");
}

// A sound report around a factor from mfakto's self-test, and what a bad card might make of it.
TEST(Audit, RefusesEveryKindOfWrongReport) {
  const mpz_class factor("75535888624792729854439");
  const auto searcher = hostSearcher(hostMethod({{101346577}, 75, 76}));
  const u32 length = searcher->method.segmentBits;
  const Batch batch = batchOf(*searcher, factor - 1000 * toBig(stepOf(101346577)), {{0, 0, length, 0}});
  const Findings sound = searcher->start(batch)();
  const auto audited = [&](const Findings& report) {
    SpotCheck recount;
    return audit(*searcher, batch, report, recount);
  };
  EXPECT_EQ(audited(sound), std::vector{factor});

  const auto refuses = [&](const auto& spoil) {
    Findings report = sound;
    spoil(report);
    return !audited(report);
  };
  EXPECT_TRUE(refuses([](Findings& report) { report = {{}, {0}}; })) << "nothing ran";
  EXPECT_TRUE(refuses([](Findings& report) { report.hits.clear(); })) << "only the sieve ran";
  EXPECT_TRUE(refuses([](Findings& report) { --report.tested[0]; })) << "a survivor was lost";
  EXPECT_TRUE(refuses([](Findings& report) { report.hits.push_back(report.hits[0]); })) << "one was tested twice";
  EXPECT_TRUE(refuses([&](Findings& report) { report.hits.push_back({0, length}); })) << "beyond the end";
  EXPECT_TRUE(refuses([](Findings& report) { report.hits.push_back({1, 0}); })) << "in no segment";
  EXPECT_TRUE(refuses([](Findings& report) { ++report.hits[0].place; })) << "a wrong residue";
  EXPECT_TRUE(refuses([&](Findings& report) {
    report = searcher->start({batch.base + 8, batch.segments, batch.nearBits})();
  })) << "other numbers";
}

TEST(Factors, ComeOutOfACompositeDivisor) {
  // From mfaktc's self-test. Like every divisor it passes for a prime to base 2.
  const mpz_class composite("3482768969014944032144189983");
  const std::vector<mpz_class> primes = primeFactors(composite, 3321929843);
  ASSERT_EQ(primes.size(), 2U);
  EXPECT_EQ(primes[0] * primes[1], composite);

  std::vector<mpz_class> all = primeFactors(Modulus{29}.value(), 29);
  std::ranges::sort(all);
  EXPECT_EQ(all, (std::vector<mpz_class>{233, 1103, 2089}));
}

TEST_F(Host, FindsWhatBruteForceFindsInSeededRanges) {
  std::mt19937 random(19);
  size_t factors = 0;
  for (int round = 0; round < 40; ++round) {
    u64 p = round < 8 ? 3 + 4 * round : 3 + random() % (2 << (6 + random() % 24));
    while (!isPrime(p)) { ++p; }
    const u32 high = std::bit_width(p) + 6 + random() % 9, low = round % 2 == 0 ? 0 : random() % high;
    SearcherSource noCard([]() -> Card { throw std::logic_error("a card was opened"); });
    const Task task{.kind = TaskKind::tf, .modulus = {p}, .bitLow = low, .bitHigh = high};
    std::vector<mpz_class> found = runTrial(task, {}, noCard).result.value().factors;
    std::erase_if(found, [&](const mpz_class& q) { return (q >> low) == 0; });  // parts of a composite divisor

    std::set<mpz_class> expected = bruteForce({{p}, low, high});
    if (p < 64) { expected.erase(Modulus{p}.value()); }
    EXPECT_EQ(found, std::vector(expected.begin(), expected.end())) << p << " from " << low << " to " << high;
    factors += found.size();
  }
  EXPECT_GT(factors, 15U);
}

}  // namespace
}  // namespace gpuowl::trial
