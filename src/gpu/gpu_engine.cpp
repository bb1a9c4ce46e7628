#include "gpu/gpu_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/bigint.h"
#include "base/stop.h"
#include "gpu/passes.h"
#include "opencl/helpers.h"
#include "plan/words.h"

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

// Page-locked host memory, which the device reads and writes without the host's help.
struct Staging {
  Staging(const cl::Context& context, const cl::Device& device, u64 bytes)
      : queue(context, device),
        buffer(context, CL_MEM_ALLOC_HOST_PTR, bytes),
        memory(queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes)) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    if (transfer() != nullptr) { clWaitForEvents(1, &transfer()); }
    clEnqueueUnmapMemObject(queue(), buffer(), memory, 0, nullptr, nullptr);
    clFinish(queue());
  }

  cl::CommandQueue queue;
  cl::Buffer buffer;
  void* memory;
  cl::Event transfer;  // the last one
  std::atomic<bool> lent = false;
};

template <typename Word>
class WordEngine : public GpuEngine {
 public:
  WordEngine(const Gpu& gpu, const Plan& asked, const Plan& plan, u64 exponent, bool squaringsOnly)
      : device(gpu.device()),
        p(exponent),
        words(plan.words()),
        description{std::string(plan.arithmetic->name), asked.spec(), words, plan.registerBytes(),
                    gpu.hardware.memoryBytes - engineBytes(plan)},
        passes(gpu, plan, exponent, !squaringsOnly) {}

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
    return onDevice([&] {
      Reg x{allocate()};
      if (value == 0) {
        caughtUp().queue->enqueueFillBuffer(bufferOf(x), u32{0}, 0, description.regBytes);
        return x;
      }
      const auto staging = borrowStaging();
      splitIntoWords(reduce(value, p), p, std::span(static_cast<Word*>(staging->memory), words));
      caughtUp().queue->enqueueWriteBuffer(caughtUp().words(), CL_FALSE, 0, words * sizeof(Word), staging->memory,
                                           nullptr, &staging->transfer);
      caughtUp().fromWords(bufferOf(x));
      caughtUp().queue->flush();
      return x;
    });
  }

  Snapshot snapshot(const Reg& x) override {
    return onDevice([&] {
      auto staging = borrowStaging();
      toWords(x);
      caughtUp().queue->enqueueReadBuffer(caughtUp().words(), CL_FALSE, 0, words * sizeof(Word), staging->memory,
                                          nullptr, &staging->transfer);
      caughtUp().queue->flush();
      return [staging, exponent = p, count = words] {
        onDevice([&] { sleepUntil(staging->transfer); });
        return joinWords(std::span(static_cast<const Word*>(staging->memory), count), exponent);
      };
    });
  }

  u64 res64(const Reg& x) override {
    std::array<Word, END_WORDS> first{}, last{};
    onDevice([&] {
      toWords(x);
      caughtUp().queue.drain();
      caughtUp().queue->enqueueReadBuffer(caughtUp().words(), CL_TRUE, 0, sizeof first, first.data());
      caughtUp().queue->enqueueReadBuffer(caughtUp().words(), CL_TRUE, (words - END_WORDS) * sizeof(Word), sizeof last,
                                          last.data());
    });
    const auto low = lowBitsOfWords<Word>(first, last, p, words);
    return low ? *low : low64(read(x));
  }

  void copy(Reg& to, const Reg& from) override {
    if (&to == &from) { return; }
    onDevice([&] { caughtUp().queue->enqueueCopyBuffer(bufferOf(from), bufferOf(to), 0, 0, description.regBytes); });
  }

  Prepared prepare(const Reg& y) override {
    return onDevice([&] {
      Prepared factor{allocate()};
      caughtUp().prepare(bufferOf(factor), bufferOf(y));
      return factor;
    });
  }

  Prepared prepareAndSquare(Reg& x, Step step) override {
    return onDevice([&] {
      Prepared factor{allocate()};
      step.shift = step.shift * 2 % p;
      caughtUp().prepareAndSquare(bufferOf(factor), bufferOf(x), step);
      return factor;
    });
  }

  void mul(Reg& x, const Prepared& y) override {
    onDevice([&] { caughtUp().multiply(bufferOf(x), bufferOf(y), {}); });
  }
  void mulDifference(Reg& x, const Prepared& a, const Prepared& b) override {
    onDevice([&] { caughtUp().multiply(bufferOf(x), bufferOf(a), bufferOf(b)); });
  }
  void add(Reg& x, const Reg& y) override {
    onDevice([&] { caughtUp().add(bufferOf(x), bufferOf(y), 1); });
  }
  void sub(Reg& x, const Reg& y) override {
    onDevice([&] { caughtUp().add(bufferOf(x), bufferOf(y), -1); });
  }

  Health takeHealth() override {
    return onDevice([&] { return caughtUp().takeHealth(); });
  }

  std::map<std::string, double> takeKernelMicros() override {
    std::map<std::string, double> micros;
    for (const auto& [name, time] : onDevice([&] { return caughtUp().queue.takeTimes(); })) {
      micros[name] = time.micros / static_cast<double>(time.launches);
    }
    return micros;
  }

 private:
  // Squarings gather into batches, which few launches may do, however few the caller asks for at a time.
  void repeat(Reg& x, u64 times, Step step) override {
    onDevice([&] {
      if (owing() != bufferOf(x)()) {
        caughtUp();
        owing = bufferOf(x);
      }
      for (u64 i = 0; i < times; ++i) {
        step.shift = step.shift * 2 % p;
        owed.push_back(step);
        if (2 * owed.size() > passes.queue.batch()) { caughtUp(); }
      }
    });
  }

  Passes& caughtUp() {
    passes.square(owing, std::exchange(owed, {}));
    return passes;
  }

  std::unique_ptr<Data> allocate() {
    if (spares.empty()) { spares.emplace_back(device.context(), CL_MEM_READ_WRITE, description.regBytes); }
    auto data = std::make_unique<Data>(std::move(spares.back()), spares);
    spares.pop_back();
    return data;
  }

  void toWords(const Reg& x) { caughtUp().toWords(bufferOf(x), allocate()->buffer); }

  // One that no snapshot holds and no transfer uses. It is free again when the last copy of the result has gone.
  std::shared_ptr<Staging> borrowStaging() {
    auto free = std::ranges::find_if(stagings, [](const auto& staging) { return !staging->lent; });
    if (free == stagings.end()) {
      free = stagings.insert(free, std::make_shared<Staging>(device.context(), device.handle(), words * sizeof(Word)));
    }
    if ((*free)->transfer() != nullptr) { sleepUntil((*free)->transfer); }
    (*free)->lent = true;
    return {free->get(), [owner = *free](Staging* staging) { staging->lent = false; }};
  }

  const Device& device;
  u64 p;
  u64 words;
  EngineInfo description;
  Passes passes;
  cl::Buffer owing;
  std::vector<Step> owed;  // squarings of it
  Spares spares;
  std::vector<std::shared_ptr<Staging>> stagings;
};

}  // namespace

std::unique_ptr<GpuEngine> makeGpuEngine(const Gpu& gpu, const Plan& plan, u64 exponent, bool squaringsOnly) {
  const std::string why = obstacle(plan, exponent, gpu.hardware);
  if (!why.empty()) { throw InputError(fmt::format("plan {} cannot run: {}", plan.spec(), why)); }
  const std::vector<ProgramText> texts = programTexts(gpu, plan, exponent, squaringsOnly);
  compileAhead(gpu.compiler, texts);
  for (const ProgramText& text : texts) {
    throwIfStopped();
    std::ignore = gpu.compiler.build(text);
  }
  return onDevice([&]() -> std::unique_ptr<GpuEngine> {
    const Plan full = fitted(plan, gpu.hardware);
    if (plan.arithmetic->wordBytes == 4) {
      return std::make_unique<WordEngine<i32>>(gpu, plan, full, exponent, squaringsOnly);
    }
    return std::make_unique<WordEngine<i64>>(gpu, plan, full, exponent, squaringsOnly);
  });
}

std::vector<ProgramText> programTexts(const Gpu& gpu, const Plan& plan, u64 exponent, bool squaringsOnly) {
  if (!obstacle(plan, exponent, gpu.hardware).empty()) { return {}; }
  const Plan full = fitted(plan, gpu.hardware);
  std::vector<ProgramText> texts;
  for (const Program program : programsOf(full, squaringsOnly)) {
    texts.push_back(programText(full, exponent, program, gpu.hardware));
  }
  return texts;
}
