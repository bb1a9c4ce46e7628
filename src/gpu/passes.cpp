#include "gpu/passes.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/finally.h"
#include "device/compile_pool.h"
#include "gpu/abi/tables.h"

namespace gpuowl::gpu {

namespace {

// Squarings with checksums or without an addend have checks of their own, so their round-off is only sampled. A sample
// also sums the words, so this bounds the squarings in which a fault may slip through the checksums.
constexpr u64 UNWATCHED_PER_SAMPLE = 255;

// Fewer are not worth a launch of their own, where they can join a list of passes.
constexpr size_t FEWEST_JOINED_SQUARINGS = 16;

// Recording a batch's rounds takes as long as launching them several times, and most lists of stage 2 come only once.
constexpr size_t RECENT_LISTS = 8;
constexpr u32 RUNS_BEFORE_RECORDING = 8;

Program columnProgram(bool scaled, bool watched) {
  if (watched) { return scaled ? Program::generalColumns : Program::watchedColumns; }
  return scaled ? Program::scaledColumns : Program::columns;
}

u32 jobOf(Program rows) {
  if (rows == Program::invert) { return INVERT; }
  return rows == Program::square ? SQUARE : rows == Program::multiply ? MULTIPLY : PREPARE;
}

}  // namespace

Passes::Passes(const Gpu& gpu, const Fitted& fittedPlan, u64 p, Purpose purpose)
    : queue(gpu.device(), gpu.timeKernels),
      fit(fittedPlan),
      exponent(p),
      compiler(gpu.compiler),
      legPlaces(legPlacesArgument(plan, exponent)),
      samplesRoundOff(purpose == Purpose::work) {
  roots = queue.upload(rootTable(plan) + std::string(sizeof(device::Upset), '\0'));
  places = queue.upload(placeTable(plan, exponent));
  const u64 links = plan.batch == 0 ? 1 : ROUND_PRODUCTS * lanes;
  link = queue.allocate(links * LINK_BYTES(plan.columnGroups(), plan.column.radices[0], plan.column.stride(0)));
  status = queue.allocate(sizeof(Status));
  stepList = queue.allocate(sizeof(RecordedSteps));
  wordBuffer = queue.allocate(lanes * plan.words() * plan.arithmetic->wordBytes);
  queue.fill(link, EMPTY_MAILBOX);
  queue.fill(status, 0);
}

device::Kernel& Passes::kernel(Program program, const char* name) {
  auto& made = kernels[{program, name}];
  if (!made) {
    device::ProgramText text = programText(fit, exponent, program);
    if (upsets) { text.source.insert(0, device::upsetDefinition(roots)); }
    made = compiler.kernel(text, name, threadsOf(fit, program));
  }
  return *made;
}

Program Passes::formOf(Program program) const {
  if (ledger == nullptr) { return program; }
  switch (program) {
    case Program::columns: return Program::checkedColumns;
    case Program::joined: return Program::checkedJoined;
    case Program::listed: return Program::checkedListed;
    case Program::words: return Program::checkedWords;
    default: return Program::checkedGeneral;
  }
}

template <typename... More>
void Passes::launchColumns(Program program, const char* name, u32 groups, u32 rounds, const Buffer& x,
                           const More&... more) {
  const auto launch = [&](const auto&... rest) {
    queue.launch(kernel(formOf(program), name), groups, {x, roots, places, link, status, legPlaces, rest...}, rounds);
  };
  if (ledger == nullptr) { return launch(more...); }
  launch(ledger->entries, ledger->factorTable, ledger->legFactors, more...);
}

void Passes::middlePass(u32 stage, const char* name, const Buffer& to, const Buffer& from) {
  const Program program = stage == 0 ? Program::firstMiddle : Program::secondMiddle;
  queue.launch(kernel(program, name),
               divideUp(plan.storedValues() / plan.middle.radices[stage], threadsOf(fit, program)), {to, from, roots});
}

void Passes::rowPass(Program job, const Buffer& to, const Buffer& from, const Buffer& y, const Buffer& z) {
  const u32 what = jobOf(job);
  if (listsPasses()) { return list(what, to, from, y, z); }
  if (plan.batch > 0) {
    Round alone{.strands = 1, .buffers = {to, from, y, z}, .products = {}};
    alone.jobs.of[0][0] = {what, 1, 2, y.memory ? 3U : 0U, z.memory ? 4U : 0U, 1, 0, 0};
    return batchRowPass(alone);
  }
  const u32 stagesIn = job == Program::invert ? 0 : plan.middle.stages();
  const u32 stagesOut = job == Program::prepare ? 0 : plan.middle.stages();
  for (u32 stage = 0; stage < stagesIn; ++stage) { middlePass(stage, "middleIn", to, stage == 0 ? from : to); }
  queue.launch(kernel(job, "rows"), plan.rowGroups() * fit.groupsPerRow(),
               {to, stagesIn == 0 ? from : to, roots, y, z});
  for (u32 stage = stagesOut; stage-- > 0;) { middlePass(stage, "middleOut", to, to); }
}

void Passes::linearPass(const Buffer& to, const Buffer& x, const Buffer& y, int sign, u32 count) {
  if (ledger != nullptr) { ledger->add(to, x, y, sign); }
  queue.launch(kernel(Program::words, "linear"), count * divideUp(plan.storedValues(), fit.columns.threads),
               {to, x, y, sign});
}

void Passes::columnPass(Program program, const Buffer& x, Step step) {
  const bool isPlain = program == Program::columns && fused && !listsPasses();
  const DeviceStep carry = carryStep(x, step, !isPlain);
  if (listsPasses()) {
    list(0, x, {}, {}, {}, carry);
  } else if (fused && plan.batch == 0) {
    launchColumns(program, "columns", plan.launchGroups(Pass::columns), 1, x, carry, Buffer(), 0);
  } else if (fused && step.factor == 1) {
    batchColumnPass({x}, step);
  } else {
    launchColumns(Program::words, "toWords", lanes * plan.columnGroups(), 1, x, wordBuffer, 1, carry);
    launchColumns(Program::words, "fromWords", lanes * plan.columnGroups(), 1, x, wordBuffer, 1, carry);
  }
}

void Passes::batchRowPass(const Round& round) {
  const u32 groups = lanes / fit.rows.pack * plan.rowGroups() * round.strands;
  const auto launch = [&](const auto&... buffers) {
    queue.launch(kernel(Program::batchRows, "rows"), groups, {roots, round.jobs, round.strands, buffers...},
                 round.strands);
  };
  std::apply(launch, round.buffers);
}

void Passes::batchColumnPass(std::vector<Buffer> products, Step step) {
  const u32 count = static_cast<u32>(products.size()), packs = lanes / fit.columns.pack;
  products.resize(ROUND_PRODUCTS);
  launchColumns(Program::batchColumns, "columns", count * packs * plan.launchGroups(Pass::columns), count, products[0],
                deviceStep(step), packs, products[1], products[2], products[3]);
}

void Passes::run(std::vector<Round> rounds) {
  const auto launch = [this](const std::vector<Round>& all) {
    for (const Round& round : all) {
      batchRowPass(round);
      if (fused && !round.products.empty()) {
        batchColumnPass(round.products);
      } else {
        for (const Buffer& x : round.products) { columnPass(Program::generalColumns, x); }
      }
    }
  };
  if (!fused || rounds.size() < 2) { return launch(rounds); }

  auto known = std::ranges::find(recentRounds, rounds, &RecentRounds::rounds);
  if (known == recentRounds.end()) { known = recentRounds.insert(known, {std::move(rounds)}); }
  recentRounds.splice(recentRounds.begin(), recentRounds, known);
  if (recentRounds.size() > RECENT_LISTS) { recentRounds.pop_back(); }
  if (++known->runs == RUNS_BEFORE_RECORDING) {
    known->launches = queue.record([&] { launch(known->rounds); });
  }
  if (!known->launches) { return launch(known->rounds); }
  u32 passes = 0;
  for (const Round& round : known->rounds) { passes += round.strands + static_cast<u32>(round.products.size()); }
  queue.play(*known->launches, passes);
}

DeviceStep Passes::carryStep(const Buffer& x, Step step, bool sumsWords) {
  return ledger != nullptr ? ledger->carry(x, deviceStep(step), sumsWords) : deviceStep(step);
}

template <typename List>
List Passes::squaringSteps(const Buffer& x, std::span<const Step> steps) {
  if (ledger != nullptr) { ledger->reserve(steps.size()); }
  List list{};
  std::ranges::transform(steps, list.of, [&](Step step) {
    if (ledger != nullptr) { ledger->multiply(x, x, x); }
    return carryStep(x, step, false);
  });
  return list;
}

template <typename List>
void Passes::launchResident(Program program, const Buffer& x, const List& passes, u32 count, u32 rounds, u32 meetings) {
  queue.catchUp();  // a list that waits has the earlier arrivals
  const char* const name = program == Program::listed ? "passes" : "squarings";
  const u32 room = kernel(formOf(program), name).groupsPerUnit.value_or(fit.columns.groupsPerUnit) * fit.hardware.units;
  const u32 groups = std::min(room / fit.sharers(), fit.residentGroups());
  launchColumns(program, name, groups, rounds, x, arrivals, passes, count);
  arrivals += meetings * groups;
}

// A row is the same work-group's in every row pass, so the groups need not meet between two of those.
void Passes::list(u32 job, const Buffer& to, const Buffer& from, const Buffer& y, const Buffer& z, DeviceStep step) {
  if (listed.ledger != ledger) { queue.catchUp(); }
  if (listed.count == 0) {
    queue.beforeNext([this] { launchList(); });
  }
  listed.ledger = ledger;
  const auto named = [&](const Buffer& buffer) {
    return static_cast<i64>(listed.buffers.emplace_back(buffer).address());
  };
  const bool meets = listed.count > 0 && (job == 0 || listed.passes.of[listed.count - 1].job == 0);
  listed.passes.of[listed.count++] = {named(to), named(from), named(y), named(z), step, job, meets ? 1U : 0U};
  if (listed.count >= std::min<u32>(PASSES_PER_LIST, queue.batch())) { queue.catchUp(); }
}

void Passes::launchList() {
  const Listed all = std::exchange(listed, {});
  const Finally restore([this, now = std::exchange(ledger, all.ledger)] { ledger = now; });
  const auto meetings = std::ranges::count(std::span(all.passes.of, all.count), 1U, &ListedPass::meets);
  launchResident(Program::listed, all.buffers.front(), all.passes, all.count, all.count, static_cast<u32>(meetings));
}

void Passes::joinedPasses(Program program, const Buffer& x, std::span<const Step> steps) {
  const auto list = squaringSteps<DeviceSteps>(x, steps);
  const auto count = static_cast<u32>(steps.size());
  if (fit.launch == Launch::resident) {
    launchResident(program, x, list, count, 2 * count, 2 * count - 1);
  } else {
    const u32 groups = count * (plan.launchGroups(Pass::rows) + plan.launchGroups(Pass::columns));
    launchColumns(program, "squarings", groups, 2 * count, x, arrivals, list);
    arrivals += groups;
  }
}

DeviceStep Passes::deviceStep(Step step) const {
  using Wide = __uint128_t;
  const u64 count = plan.words();
  const auto word = static_cast<u64>(Wide{step.shift} * count / exponent);
  const auto start = static_cast<u64>(divideUp(Wide{word} * exponent, count));
  return {step.addend * (i64{1} << (step.shift - start)),
          static_cast<u32>((word + plan.firstWordAt()) % (plan.tours() * count)), static_cast<u16>(step.factor), 0};
}

const device::Recording* Passes::recordingOf(Program program, const Buffer& x) {
  std::erase_if(recordings, [](const Recorded& old) { return old.x.expired(); });
  for (const Recorded& known : recordings) {
    if (known.program == formOf(program) && known.x.lock() == x.memory) { return known.launches.get(); }
  }
  kernel(Program::square, "rows");  // nothing may be built during a recording
  kernel(formOf(program), "columns");
  auto launches = queue.record([&] {
    for (u32 i = 0; i < RECORDED_SQUARINGS; ++i) {
      rowPass(Program::square, x, x);
      launchColumns(program, "columns", plan.launchGroups(Pass::columns), 1, x, DeviceStep(), stepList, i);
    }
  });
  recordings.push_back({formOf(program), x.memory, std::move(launches)});
  return recordings.back().launches.get();
}

// Launches cost the host more than a fast card's passes leave it, and a recording also shortens the gaps between them.
bool Passes::replay(Program program, const Buffer& x, std::span<const Step> steps) {
  const bool recordable = fused && plan.batch == 0 && !fit.joinsPasses() && plan.middle.stages() == 0;
  const auto* recording = recordable && steps.size() == RECORDED_SQUARINGS ? recordingOf(program, x) : nullptr;
  if (recording == nullptr) { return false; }
  if (formOf(program) != Program::columns) {
    queue.launch(kernel(Program::words, "listSteps"), 1, {stepList, squaringSteps<RecordedSteps>(x, steps)});
  }
  queue.play(*recording, 2 * RECORDED_SQUARINGS);
  return true;
}

size_t Passes::squareSome(const Buffer& x, std::span<const Step> steps) {
  const auto adds = [](Step step) { return step.addend != 0; };
  const auto scales = [](Step step) { return step.factor != 1; };
  const bool joined = fused && fit.joinsPasses();
  const bool sample = samplesRoundOff && unwatched >= UNWATCHED_PER_SAMPLE && !scales(steps[0]);
  const bool watched = sample || (adds(steps[0]) && ledger == nullptr);
  const size_t most = sample ? 1 : joined ? size_t{SQUARINGS_PER_LAUNCH} : size_t{RECORDED_SQUARINGS};
  steps = steps.first(std::min(steps.size(), most));
  steps = {steps.begin(), std::ranges::find(steps, !adds(steps[0]), adds)};

  const bool scaled = std::ranges::any_of(steps, scales);
  const bool isFew = listsPasses() && steps.size() < FEWEST_JOINED_SQUARINGS;
  if (joined && !isFew && formOf(columnProgram(scaled, watched)) != formOf(Program::generalColumns)) {
    joinedPasses(watched ? Program::watchedJoined : scaled ? Program::scaledJoined : Program::joined, x, steps);
  } else if (!replay(columnProgram(scaled, watched), x, steps)) {
    steps = steps.first(1);
    if (ledger != nullptr) { ledger->multiply(x, x, x); }
    rowPass(Program::square, x, x);
    columnPass(columnProgram(scales(steps[0]), watched), x, steps[0]);
  }
  unwatched = watched || isFew ? 0 : unwatched + steps.size();
  return steps.size();
}

void Passes::square(const Buffer& x, std::span<const Step> steps) {
  while (!steps.empty()) { steps = steps.subspan(squareSome(x, steps)); }
}

void Passes::copy(const Buffer& to, const Buffer& x) {
  if (ledger != nullptr) { ledger->copy(to, x); }
  queue.copy(to, x);
}

void Passes::prepare(const Buffer& to, const Buffer& y) {
  if (ledger != nullptr) { ledger->copy(to, y); }
  rowPass(Program::prepare, to, y);
}

void Passes::multiply(const Buffer& to, const Buffer& x, const Buffer& y, const Buffer& minus) {
  if (ledger != nullptr) { ledger->multiply(to, x, y, minus); }
  rowPass(Program::multiply, to, x, y, minus);
  columnPass(Program::generalColumns, to);
}

void Passes::invert(const Buffer& to, const Buffer& sum) {
  if (ledger != nullptr) { ledger->copy(to, sum); }
  rowPass(Program::invert, to, sum);
  columnPass(Program::generalColumns, to);
}

void Passes::add(const Buffer& to, const Buffer& x, const Buffer& y, int sign) {
  linearPass(to, x, y, sign, lanes);
  columnPass(Program::generalColumns, to);
}

void Passes::toWords(const Buffer& x, const Buffer& scratch, u32 count) {
  linearPass(scratch, x, x, 0, count);
  launchColumns(Program::words, "toWords", count * plan.columnGroups(), 1, scratch, wordBuffer, 0,
                carryStep(scratch, {}, false));
  if (ledger != nullptr) { ledger->copy(wordBuffer, scratch); }
}

// The last of them fills the other lanes, by copies that double in length.
void Passes::fromWords(const Buffer& x, u32 count) {
  launchColumns(Program::words, "fromWords", count * plan.columnGroups(), 1, x, wordBuffer, 0, carryStep(x, {}));
  const u64 bytes = plan.registerBytes(), last = count - 1;
  for (u64 alike = 1; last + alike < lanes; alike *= 2) {
    const u64 length = std::min(alike, lanes - last - alike) * bytes;
    queue.copy({x, (last + alike) * bytes, length}, {x, last * bytes, length});
  }
}

void Passes::beginChecksums() {
  if (!keptLedger) {
    std::vector<device::ProgramText> texts;
    for (const Program program : programsOf(fit, Purpose::checking)) {
      texts.push_back(programText(fit, exponent, program));
    }
    device::compileAhead(compiler, texts);
    keptLedger = std::make_unique<Ledger>(queue, plan, exponent);
  }
  ledger = keptLedger.get();
  ledger->takeMismatch();  // of work that was given up
}

void Passes::inject(u64 seed) {
  queue.drain();
  recordings.clear();
  recentRounds.clear();
  kernels.clear();
  upsets = true;
  queue.inject({seed, device::TRANSFORM_SITES, roots});
}

Health Passes::takeHealth() {
  Status seen{};
  queue.readNow(&seen, status);
  queue.fill({status, 0, sizeof seen.roundOffBits}, 0);
  const auto roundOff = std::bit_cast<float>(seen.roundOffBits);
  return {.roundOff = roundOff <= 0.5 ? roundOff : 0.5,  // NaN too
          .stalled = seen.stalled != 0,
          .mismatch = ledger != nullptr && ledger->takeMismatch()};
}

}  // namespace gpuowl::gpu
