// The host's side of kernels/trial/search.cl.

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/bigint.h"
#include "device/queue.h"
#include "device/sources.h"
#include "device/staging.h"
#include "trial/searcher.h"

namespace gpuowl::trial {

namespace {

constexpr u32 SHARED_STRIKES = 256;  // a prime that strikes a segment this often is shared by 32 threads
constexpr u32 MAX_REGISTERS = 64;

std::span<const Sieve::Prime> tableOf(const Sieve& sieve) {
  return {std::ranges::lower_bound(sieve.primes(), u32{FIRST_TABLE_PRIME}, {}, &Sieve::Prime::value),
          sieve.primes().end()};
}

// All that one batch needs. Each has its own queue, so the next launch fills the units that the last one leaves.
struct Workspace {
  Workspace(const device::Device& device, size_t primes)
      : queue(device),
        lastMultiples(queue.allocate(primes * sizeof(u32))),
        report(queue.allocate(sizeof(DeviceReport))),
        staging(device, sizeof(DeviceReport)) {}

  device::Queue queue;
  device::Buffer lastMultiples;
  device::Buffer report;
  device::Staging staging;  // last, as it waits for the launch when it goes
};

template <typename Item>
device::Buffer upload(device::Queue& queue, const std::vector<Item>& items) {
  return queue.upload({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)});
}

class DeviceSearcher : public Searcher {
 public:
  DeviceSearcher(const Method& how, const device::Compiler& compiler) : Searcher(how) {
    const device::ProgramText text = programText(method, sieve);
    locate = compiler.kernel(text, "locate", method.threads);
    search = compiler.kernel(text, "search", method.threads);

    std::vector<SievePrime> table;
    std::vector<u32> inverseWords;
    for (const auto [prime, inverse] : tableOf(sieve)) {
      table.push_back({prime, UINT32_MAX / prime});
      inverseWords.push_back(inverse);
    }
    while (workspaces.size() < BATCHES_IN_FLIGHT) { workspaces.emplace_back(*compiler.device, inverseWords.size()); }
    primes = upload(workspaces.front().queue, table);
    inverses = upload(workspaces.front().queue, inverseWords);
  }

  // The kernel's indices have 32 bits, and every prime needs a multiple beyond the last segment's start.
  [[nodiscard]] u32 maxSegments() const override {
    return std::min<u32>(MAX_SEGMENTS, (UINT32_MAX - method.sieveLimit) / method.segmentBits);
  }

  std::function<Findings()> start(const Batch& batch) override {
    Workspace& workspace = workspaces[launches++ % workspaces.size()];
    const u64 low = low64(batch.first);
    const auto high = static_cast<u32>(low64(batch.first >> 64));
    const u32 segments = (batch.count - 1) / method.segmentBits + 1, mask = (1U << batch.nearBits) - 1;
    const u64 locateGroups = (tableOf(sieve).size() - 1) / method.threads + 1;

    // The launches count as no rounds, so that the queue leaves the pacing to us.
    workspace.queue.fill(workspace.report, 0);
    workspace.queue.launch(*locate, locateGroups, {workspace.lastMultiples, primes, inverses, low, high}, 0);
    workspace.queue.launch(*search, segments,
                           {workspace.report, primes, workspace.lastMultiples, low, high, batch.count, mask}, 0);
    workspace.staging.transfer = workspace.queue.read(workspace.staging.memory.get(), workspace.report);

    return [&workspace, segments] {
      device::sleepUntil(workspace.staging.transfer);
      const DeviceReport& report = workspace.staging.items<DeviceReport>(1).front();
      return Findings{{report.hits, report.hits + std::min<u32>(report.hitCount, MAX_HITS)},
                      {report.tested, report.tested + segments}};
    };
  }

 private:
  std::unique_ptr<device::Kernel> locate;
  std::unique_ptr<device::Kernel> search;
  device::Buffer primes;
  device::Buffer inverses;
  std::deque<Workspace> workspaces;  // after all that their launches use
  u64 launches = 0;
};

}  // namespace

device::ProgramText programText(const Method& method, const Sieve& sieve) {
  const auto table = tableOf(sieve);
  const auto primesBelow = [&](u32 bound) {
    return std::ranges::lower_bound(table, bound, {}, &Sieve::Prime::value) - table.begin();
  };
  const u32 localBytes = method.segmentBits / 8 + sizeof(u32);

  std::string source;
  const auto define = [&](std::string_view name, const auto& value) {
    source += fmt::format("#define {} {}\n", name, value);
  };
  define("EXPONENT", fmt::format("{}UL", method.range.exponent));
  define("STEP", fmt::format("{}UL", stepOf(method.range.exponent)));
  define("LOW_BITS", method.range.lowBits);
  define("HIGH_BITS", method.range.highBits);
  define("BARRETT", method.arithmetic == KernelKind::barrett ? 1 : 0);
  define("SPLIT", splitBits(method.range));
  define("PTX", method.ptx ? 1 : 0);
  define("THREADS", method.threads);
  define("SEGMENT_WORDS", method.segmentBits / 32);
  define("SHARED_PRIMES", primesBelow(method.segmentBits / SHARED_STRIKES));
  define("LOOPED_PRIMES", primesBelow(method.segmentBits));
  define("PRIMES", table.size());
  define("LOCAL_BYTES", localBytes);
  return {.name = fmt::format("trial-{}-{}", method.range.exponent, method.name()),
          .source = source + device::splicedSource("trial/search.cl"),
          .options = "-cl-std=CL1.2",
          .localBytes = localBytes,
          .maxRegisters = MAX_REGISTERS};
}

std::unique_ptr<Searcher> deviceSearcher(const Method& method, const device::Compiler& compiler) {
  auto searcher = std::make_unique<DeviceSearcher>(method, compiler);
  // Some drivers finish compiling at the first launch, which must not count in a speed.
  searcher->start({candidatesOf(method.range, 0).first, 1})();
  return searcher;
}

}  // namespace gpuowl::trial
