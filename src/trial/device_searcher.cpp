#include "trial/device_searcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <deque>
#include <future>

#include "base/bigint.h"
#include "device/queue.h"
#include "device/sources.h"
#include "device/staging.h"
#include "run/background.h"

namespace gpuowl::trial {

namespace {

constexpr u32 SHARED_STRIKES = 256;  // a prime that strikes a segment this often is shared by 32 threads
constexpr u32 MAX_REGISTERS = 64;
constexpr u32 LEAST_HIGH_BITS = 79;  // both arithmetics are the same at all levels up to here

u32 localBytesOf(const Method& method) { return method.segmentBits / 8 + 2 * sizeof(u32); }

std::unique_ptr<device::Kernel> kernelOf(const Method& method, const device::Compiler& compiler, const char* name,
                                         bool ownProgram = false, const std::string& moreDefinitions = "") {
  return compiler.kernel(
      {.name = fmt::format("trial-{}{}", ownProgram ? fmt::format("{}-", method.range.modulus) : "", method.name()),
       .source = moreDefinitions + definitionsOf(method, ownProgram) + device::splicedSource("trial/search.cl"),
       .options = "-cl-std=CL1.2",
       .localBytes = localBytesOf(method),
       .maxRegisters = MAX_REGISTERS},
      name, method.threads);
}

// The fewest steps. Barrett's go to p + 1, from x = 2^leading below every candidate. Montgomery's go to p + log2(R),
// from x = R / 2^(leading + 1).
Ladder ladderOf(const Method& method) {
  const auto [modulus, low, high] = method.range;
  const bool barrett = method.arithmetic == KernelKind::barrett;
  const u64 power = modulus.exponent + (barrett ? 1 : MONTGOMERY_BITS(high));
  const auto steps = static_cast<u32>(std::bit_width(power / (barrett ? low + 1 : MONTGOMERY_BITS(high))));
  return {static_cast<u32>(power >> steps), static_cast<u32>(power << (32 - steps)), steps};
}

bool holdSameCandidates(Segment a, Segment b) {
  return a.shift == b.shift && a.start == b.start && a.length == b.length;
}

Search searchOf(const Method& method, const Batch& batch) {
  const u32 longest = std::ranges::max(batch.segments, {}, &Segment::length).length;
  const auto primesUpTo = [&](u32 limit) {
    return std::max<u32>(PATTERN_PRIMES, sievePrimes(std::min(limit, method.sieveLimit)).size());
  };
  return {.exponent = method.range.modulus.exponent,
          .baseLow = low64(batch.base),
          .baseHigh = static_cast<u32>(low64(batch.base >> 64)),
          .ladder = ladderOf(method),
          .target = method.range.modulus.isMersenne()          ? 0U
                    : method.arithmetic == KernelKind::barrett ? -4U
                                                               : -1U,
          .mask = (1U << batch.nearBits) - 1,
          .sharedPrimes = primesUpTo(longest / SHARED_STRIKES),
          .loopedPrimes = primesUpTo(longest),
          .primes = primesUpTo(method.sieveLimit),
          .unused = 0};
}

}  // namespace

struct Kernels {
  // All that one batch needs. Each has its own queue, so the next launch fills the units that the last one leaves.
  struct Workspace {
    Workspace(const device::Device& device, size_t primes)
        : queue(device),
          table(queue.allocate(primes * sizeof(SievePrime) + sizeof(device::Upset))),
          batch(queue.allocate(sizeof(DeviceBatch))),
          staging(device, sizeof(DeviceBatch)) {}

    device::Queue queue;
    device::Buffer table;
    device::Buffer batch;
    device::Staging staging;  // last, as it waits for the launch when it goes
  };

  device::Compiler compiler;
  std::unique_ptr<device::Kernel> locate;
  std::unique_ptr<device::Kernel> search;
  std::unique_ptr<device::Kernel> checkTable;
  device::Buffer primes, primesAgain;
  std::deque<Workspace> workspaces;  // after all that their launches use
  u64 launches = 0;
  SpotCheck recount;
};

namespace {

class DeviceSearcher : public Searcher {
 public:
  DeviceSearcher(const Method& how, std::shared_ptr<Kernels> loaded) : Searcher(how), kernels(std::move(loaded)) {
    if (!method.isLong) { return; }
    device::Compiler uncached = kernels->compiler;
    uncached.cacheDir.clear();  // no other task could use this program
    compiling = std::async(std::launch::async, kernelOf, method, uncached, "searchSegments", true, "");
  }

  [[nodiscard]] u32 maxSegments() const override { return MAX_SEGMENTS; }

  std::function<Findings()> start(const Batch& batch) override {
    if (compiling.valid() && run::isReady(compiling)) { awaitOwnProgram(); }
    Kernels::Workspace& workspace = kernels->workspaces[kernels->launches++ % BATCHES_IN_FLIGHT];
    device::Staging& staging = workspace.staging;
    if (staging.transfer) { device::sleepUntil(staging.transfer); }  // of a search that was given up
    DeviceBatch& staged = staging.items<DeviceBatch>(1).front();
    staged.hitCount = staged.hitSum = staged.flaws = 0;
    std::ranges::copy(batch.segments, staged.segments);

    // The launches count as no rounds, so that the queue leaves the pacing to us.
    const size_t segments = batch.segments.size();
    const device::Slice used(workspace.batch, 0, offsetof(DeviceBatch, segments) + segments * sizeof(Segment));
    const Search search = searchOf(method, batch);
    staging.transfer = workspace.queue.write(used, &staged);
    const u32 tableGroups = (search.primes - 1) / method.threads + 1;
    workspace.queue.launch(*kernels->locate, tableGroups, {workspace.table, kernels->primes, search}, 0);
    workspace.queue.launch(own ? *own : *kernels->search, segments, {workspace.batch, workspace.table, search}, 0);
    workspace.queue.launch(*kernels->checkTable, tableGroups,
                           {workspace.batch, workspace.table, kernels->primesAgain, search}, 0);
    staging.transfer = workspace.queue.read(&staged, used);

    return [&staging, &staged, asked = batch.segments] {
      device::sleepUntil(staging.transfer);
      Findings report;
      u32 hitSum = 0;
      for (const auto& [segment, place] : std::span(staged.hits, std::min<u32>(staged.hitCount, MAX_HITS))) {
        report.hits.push_back({segment, place});
        hitSum += HIT_TERM(segment, place);
      }
      const std::span searched(staged.segments, asked.size());
      report.intact =
          hitSum == staged.hitSum && staged.flaws == 0 && std::ranges::equal(asked, searched, holdSameCandidates);
      for (const Segment& segment : searched) { report.tested.push_back(segment.tested); }
      return report;
    };
  }

  void awaitOwnProgram() override {
    if (compiling.valid()) { own = compiling.get(); }
  }

  bool inject(u64 seed) override {
    awaitOwnProgram();
    for (Kernels::Workspace& each : kernels->workspaces) {
      each.queue.drain();
      each.queue.fill({each.table, each.table.bytes - sizeof(device::Upset), sizeof(device::Upset)}, 0);
    }
    Kernels::Workspace& next = kernels->workspaces[kernels->launches % BATCHES_IN_FLIGHT];
    own = kernelOf(method, kernels->compiler, "searchSegments", false, device::upsetDefinition(next.table));
    next.queue.inject({seed, device::TRIAL_SITES, next.table});
    return true;
  }

  SpotCheck& recount() override { return kernels->recount; }

 private:
  std::shared_ptr<Kernels> kernels;
  std::future<std::unique_ptr<device::Kernel>> compiling;
  std::unique_ptr<device::Kernel> own;
};

}  // namespace

std::string definitionsOf(const Method& method, bool ownProgram) {
  std::string text;
  const auto define = [&](std::string_view name, const auto& value) {
    text += fmt::format("#define {} {}\n", name, value);
  };
  const Ladder ladder = ownProgram ? ladderOf(method) : Ladder{};
  const bool barrett = method.arithmetic == KernelKind::barrett;
  define("LEADING", ladder.leading);
  define("OTHERS", fmt::format("{}U", ladder.others));
  define("STEPS", ladder.steps);
  define("LOW_BITS", barrett && method.range.lowBits >= LEAST_QUICK_BITS ? LEAST_QUICK_BITS : 0);
  define("HIGH_BITS", std::max(method.range.highBits, LEAST_HIGH_BITS));
  define("BARRETT", barrett ? 1 : 0);
  define("PTX", method.ptx ? 1 : 0);
  define("THREADS", method.threads);
  define("SEGMENT_WORDS", method.segmentBits / 32);
  define("LOCAL_BYTES", localBytesOf(method));
  return text;
}

std::shared_ptr<Kernels> loadKernels(const Method& method, const device::Compiler& compiler) {
  auto kernels = std::make_shared<Kernels>();
  kernels->compiler = compiler;
  kernels->locate = kernelOf(method, compiler, "locate");
  kernels->search = kernelOf(method, compiler, "searchSegments");
  kernels->checkTable = kernelOf(method, compiler, "checkTable");
  const std::span<const u32> primes = sievePrimes(MAX_SIEVE_LIMIT);
  for (u32 i = 0; i < BATCHES_IN_FLIGHT; ++i) { kernels->workspaces.emplace_back(*compiler.device, primes.size()); }
  for (device::Buffer* copy : {&kernels->primes, &kernels->primesAgain}) {
    *copy =
        kernels->workspaces.front().queue.upload({reinterpret_cast<const char*>(primes.data()), primes.size_bytes()});
  }
  return kernels;
}

std::unique_ptr<Searcher> deviceSearcher(const Method& method, std::shared_ptr<Kernels> kernels) {
  return std::make_unique<DeviceSearcher>(method, std::move(kernels));
}

}  // namespace gpuowl::trial
