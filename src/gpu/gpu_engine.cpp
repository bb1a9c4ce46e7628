#include "gpu/gpu_engine.h"

#include <utility>

#include "base/bigint.h"
#include "base/stop.h"
#include "device/compile_pool.h"
#include "gpu/abi/words.h"
#include "gpu/passes.h"
#include "gpu/staging.h"

namespace gpuowl::gpu {

namespace {

// Freed registers wait here for their next use, since allocating stalls the device.
using Spares = std::vector<cl::Buffer>;

struct Data : Storage {
  Data(cl::Buffer held, Spares& home) : buffer(std::move(held)), spares(home) {}
  ~Data() override { spares.push_back(std::move(buffer)); }
  cl::Buffer buffer;
  Spares& spares;
};

const cl::Buffer& bufferOf(const auto& handle) { return static_cast<const Data&>(*handle.storage).buffer; }

template <typename Word>
class WordEngine : public GpuEngine {
 public:
  WordEngine(const Gpu& gpu, const Plan& asked, const Plan& plan, u64 exponent, bool squaringsOnly)
      : device(gpu.device()),
        p(exponent),
        words(plan.words()),
        description{std::string(plan.arithmetic->name), asked.spec(), words, plan.registerBytes(),
                    gpu.hardware.memoryBytes - engineBytes(plan)},
        passes(gpu, plan, exponent, !squaringsOnly),
        stagings(device, words * sizeof(Word)) {}

  ~WordEngine() override {
    try {
      passes.queue.drain();
    } catch (const std::exception&) {
      // A failed device has nothing left to wait for.
    }
  }

  [[nodiscard]] u64 exponent() const override { return p; }
  [[nodiscard]] EngineInfo info() const override { return description; }

  Reg load(const mpz_class& value) override {
    return inOrder([&] {
      Reg x{allocate()};
      if (value == 0) {
        passes.queue->enqueueFillBuffer(bufferOf(x), u32{0}, 0, description.regBytes);
        return x;
      }
      const auto staging = stagings.borrow();
      splitIntoWords(reduce(value, p), p, std::span(static_cast<Word*>(staging->memory), words));
      passes.queue->enqueueWriteBuffer(passes.words(), CL_FALSE, 0, words * sizeof(Word), staging->memory, nullptr,
                                       &staging->transfer);
      passes.fromWords(bufferOf(x));
      passes.queue->flush();
      return x;
    });
  }

  Snapshot snapshot(const Reg& x) override {
    return inOrder([&] {
      auto staging = stagings.borrow();
      toWords(x);
      passes.queue->enqueueReadBuffer(passes.words(), CL_FALSE, 0, words * sizeof(Word), staging->memory, nullptr,
                                      &staging->transfer);
      passes.queue->flush();
      return [staging, exponent = p, count = words] {
        device::onDevice([&] { device::sleepUntil(staging->transfer); });
        return joinWords(std::span(static_cast<const Word*>(staging->memory), count), exponent);
      };
    });
  }

  u64 res64(const Reg& x) override {
    std::array<Word, END_WORDS> first{}, last{};
    inOrder([&] {
      toWords(x);
      passes.queue.drain();
      passes.queue->enqueueReadBuffer(passes.words(), CL_TRUE, 0, sizeof first, first.data());
      passes.queue->enqueueReadBuffer(passes.words(), CL_TRUE, (words - END_WORDS) * sizeof(Word), sizeof last,
                                      last.data());
    });
    const auto low = lowBitsOfWords<Word>(first, last, p, words);
    return low ? *low : low64(read(x));
  }

  void copy(Reg& to, const Reg& from) override {
    if (&to == &from) { return; }
    inOrder([&] { passes.queue->enqueueCopyBuffer(bufferOf(from), bufferOf(to), 0, 0, description.regBytes); });
  }

  Prepared prepare(const Reg& y) override {
    return inOrder([&] {
      Prepared factor{allocate()};
      passes.prepare(bufferOf(factor), bufferOf(y));
      return factor;
    });
  }

  void mul(Reg& x, const Prepared& y) override {
    inOrder([&] { passes.multiply(bufferOf(x), bufferOf(y), {}); });
  }
  void mulDifference(Reg& x, const Prepared& a, const Prepared& b) override {
    inOrder([&] { passes.multiply(bufferOf(x), bufferOf(a), bufferOf(b)); });
  }
  void add(Reg& x, const Reg& y) override {
    inOrder([&] { passes.add(bufferOf(x), bufferOf(y), 1); });
  }
  void sub(Reg& x, const Reg& y) override {
    inOrder([&] { passes.add(bufferOf(x), bufferOf(y), -1); });
  }

  Health takeHealth() override {
    return inOrder([&] { return passes.takeHealth(); });
  }

  std::map<std::string, double> takeKernelMicros() override {
    std::map<std::string, double> micros;
    for (const auto& [name, time] : inOrder([&] { return passes.queue.takeTimes(); })) {
      micros[name] = time.micros / static_cast<double>(time.launches);
    }
    return micros;
  }

 private:
  // Squarings gather into batches, which few launches may do, however few the caller asks for at a time.
  void repeat(Reg& x, u64 times, Step step) override {
    if (owing() != bufferOf(x)()) {
      inOrder([&] { owing = bufferOf(x); });
    }
    for (u64 i = 0; i < times; ++i) {
      owed.push_back(step = step.next(p));
      if (2 * owed.size() > passes.queue.batch()) { launchOwed(); }
    }
  }

  void launchOwed() {
    device::onDevice([&] { passes.square(owing, std::exchange(owed, {})); });
  }

  // All other work comes after the squarings asked for before it.
  template <typename Work>
  std::invoke_result_t<Work> inOrder(const Work& work) {
    launchOwed();
    return device::onDevice(work);
  }

  std::unique_ptr<Data> allocate() {
    if (spares.empty()) { spares.emplace_back(device.context(), CL_MEM_READ_WRITE, description.regBytes); }
    auto data = std::make_unique<Data>(std::move(spares.back()), spares);
    spares.pop_back();
    return data;
  }

  void toWords(const Reg& x) { passes.toWords(bufferOf(x), allocate()->buffer); }

  const device::Device& device;
  u64 p;
  u64 words;
  EngineInfo description;
  Passes passes;
  cl::Buffer owing;
  std::vector<Step> owed;  // squarings of it
  Spares spares;
  StagingPool stagings;
};

}  // namespace

std::unique_ptr<GpuEngine> makeGpuEngine(const Gpu& gpu, const Plan& plan, u64 exponent, bool squaringsOnly) {
  checkRunnable(plan, exponent, gpu.hardware);
  const std::vector<device::ProgramText> texts = programTexts(gpu, plan, exponent, squaringsOnly);
  device::compileAhead(gpu.compiler, texts);
  for (const device::ProgramText& text : texts) {
    throwIfStopped();
    std::ignore = gpu.compiler.build(text);
  }
  return device::onDevice([&]() -> std::unique_ptr<GpuEngine> {
    const Plan full = fitted(plan, gpu.hardware);
    if (plan.arithmetic->wordBytes == 4) {
      return std::make_unique<WordEngine<i32>>(gpu, plan, full, exponent, squaringsOnly);
    }
    return std::make_unique<WordEngine<i64>>(gpu, plan, full, exponent, squaringsOnly);
  });
}

std::vector<device::ProgramText> programTexts(const Gpu& gpu, const Plan& plan, u64 exponent, bool squaringsOnly) {
  if (!obstacle(plan, exponent, gpu.hardware).empty()) { return {}; }
  const Plan full = fitted(plan, gpu.hardware);
  std::vector<device::ProgramText> texts;
  for (const Program program : programsOf(full, squaringsOnly)) {
    texts.push_back(programText(full, exponent, program, gpu.hardware));
  }
  return texts;
}

}  // namespace gpuowl::gpu
