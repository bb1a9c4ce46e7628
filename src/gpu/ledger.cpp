#include "gpu/ledger.h"

#include <bit>
#include <utility>

#include "base/bigint.h"
#include "engine/kronecker.h"
#include "gpu/abi/tables.h"

namespace gpuowl::gpu {

namespace {

u32 pagesOf(const Plan& plan) { return LEDGER_PAGES(plan.columnGroups(), plan.column.stride(0)); }

// Those that hold the first so many entries.
size_t countersOf(const Plan& plan, u32 entries) {
  return LEDGER_AT(divideUp<u32>(entries, LEDGER_BLOCK) * LEDGER_BLOCK, 0, pagesOf(plan));
}

}  // namespace

Ledger::Ledger(device::Queue& planQueue, const Plan& shape, u64 exponent)
    : factors(exponent, shape.words()),
      entries(planQueue.allocate(countersOf(shape, LEDGER_ENTRIES) * sizeof(i32))),
      factorTable(planQueue.upload(checksumTable(shape, factors))),
      legFactors(legFactorsArgument(shape, factors)),
      queue(planQueue),
      plan(shape) {
  queue.fill(entries, 0);
}

void Ledger::copy(const Buffer& to, const Buffer& x) { add(to, x, {}, 0); }

void Ledger::add(const Buffer& to, const Buffer& x, const Buffer& y, int sign) {
  notes.emplace_back([&sum = sumOf(to), &a = sumOf(x), &b = sumOf(y), sign] { sum = a + sign * b; });
}

void Ledger::multiply(const Buffer& to, const Buffer& x, const Buffer& y, const Buffer& minus) {
  notes.emplace_back(
      [&product = sumOf(to), &a = sumOf(x), &b = sumOf(y), &c = sumOf(minus)] { product = a * (b - c); });
}

void Ledger::convolve(const Convolver& slab, Slots sums, Slots a, Slots b, u32 first) {
  std::vector<Checksum*> all;
  for (const Slots list : {sums, a, b}) {
    for (u32 i = 0; i < list.count; ++i) { all.push_back(&sumOf(slab[list[i]])); }
  }
  notes.emplace_back([=, all = std::move(all)] {
    std::vector<mpz_class> values;
    for (const Checksum* sum : all) { values.push_back(toBig(sum->plain())); }
    convolveIntegers(values, std::bit_width(u32{CHECKSUM_PRIME}), Slots::row(0, sums.count),
                     Slots::row(sums.count, a.count), Slots::row(sums.count + a.count, b.count), first);
    for (u32 i = 0; i < sums.count; ++i) { *all[i] = static_cast<i64>(low64(values[i] % CHECKSUM_PRIME)); }
  });
}

void Ledger::reserve(size_t carries) {
  if (used + carries > LEDGER_ENTRIES) { audit(); }
}

DeviceStep Ledger::carry(const Buffer& x, DeviceStep step, bool sumWords) {
  reserve(1);
  step.entry = static_cast<u16>(used++);
  const u64 word = step.addendAt + plan.words() - plan.firstWordAt();
  const Checksum addend = step.addend == 0 ? 0 : step.addend * factors.ofWord(word);
  notes.emplace_back([this, &sum = sumOf(x), step, addend, sumWords] {
    sum = sum * step.factor + addend + carryFactor * posted(step.entry, OF_CARRIES);
    if (sumWords && sum != posted(step.entry, OF_WORDS)) { mismatch = true; }
  });
  return step;
}

void Ledger::set(const Buffer& x, Checksum sum) {
  notes.emplace_back([&known = sumOf(x), sum] { known = sum; });
}

void Ledger::expect(const Buffer& x, Checksum sum) {
  notes.emplace_back([this, &known = sumOf(x), sum] { mismatch = mismatch || known != sum; });
}

bool Ledger::takeMismatch() {
  audit();
  return std::exchange(mismatch, false);
}

Checksum Ledger::posted(u32 entry, u32 which) const {
  const u32 pages = pagesOf(plan);
  i64 total = 0;
  for (u32 page = 0; page < pages; ++page) {
    const i32* halves = &counters[LEDGER_AT(entry, page, pages) + 2 * which];
    total += halves[0] + halves[1] * i64{0x10000};
  }
  return total;
}

void Ledger::audit() {
  if (used > 0) {
    counters.resize(countersOf(plan, std::exchange(used, 0)));
    const device::Slice filled(entries, 0, counters.size() * sizeof(i32));
    queue.readNow(counters.data(), filled);
    queue.fill(filled, 0);
  }
  for (const auto& note : std::exchange(notes, {})) { note(); }
}

}  // namespace gpuowl::gpu
