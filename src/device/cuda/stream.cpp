// Launches, transfers, markers and recordings.

#include <algorithm>
#include <vector>

#include "base/errors.h"
#include "device/cuda/context.h"

namespace gpuowl::device::cuda {

namespace {

Address addressOf(Slice slice) { return static_cast<const CudaMemory&>(slice.memory).address + slice.offset; }

struct CudaMarker : Marker {
  explicit CudaMarker(Owner context) : owner(std::move(context)) {}

  [[nodiscard]] bool reached() const override {
    const Status code = owner->attempt(owner->api.queryEvent, end.get());
    if (code != status::NOT_READY) { owner->check("a running command", code); }
    return code == status::SUCCESS;
  }
  [[nodiscard]] double micros() const override {
    float millis = 0;
    owner->call(owner->api.millisBetween, &millis, start.get(), end.get());
    return millis * 1000.0;
  }

  Owner owner;
  std::shared_ptr<void> start, end;
};

struct CudaRecording : Recording {
  CudaRecording(Owner context, std::shared_ptr<void> ofStream, Handle instance)
      : owner(std::move(context)),
        stream(std::move(ofStream)),
        graph(owner->owned(instance, owner->api.destroyGraphInstance)) {}

  void play() const override { owner->call(owner->api.launchGraph, graph.get(), stream.get()); }

  Owner owner;
  std::shared_ptr<void> stream, graph;
};

class CudaStream : public Stream {
 public:
  CudaStream(Owner context, bool timeKernels)
      : owner(std::move(context)), api(owner->api), timed(timeKernels), stream(owner->borrowStream()) {}

  Event launch(Kernel& kernel, u64 groups, std::span<const Argument> arguments) override {
    static constexpr Address NOWHERE = 0;
    values.clear();
    for (const Argument& argument : arguments) {
      const auto* const memory = static_cast<const CudaMemory*>(argument.memory);
      const void* const buffer = memory != nullptr ? &memory->address : &NOWHERE;
      values.push_back(const_cast<void*>(argument.value != nullptr ? argument.value : buffer));
    }
    const auto& launched = static_cast<const CudaKernel&>(kernel);
    const auto marker = timed ? std::make_shared<CudaMarker>(owner) : nullptr;
    if (marker) { marker->start = recordEvent(0); }
    const auto count = static_cast<u32>(groups);
    if (kernel.dependent) {
      static constexpr DependentLaunch DEPENDENT;
      const LaunchConfig config{
          {count, 1, 1}, {kernel.threads, 1, 1}, launched.dynamicBytes, stream.get(), &DEPENDENT, 1};
      if (!configuredLaunch) { configuredLaunch.emplace(api.library, "cuLaunchKernelEx"); }
      owner->call(*configuredLaunch, &config, launched.function, values.data(), nullptr);
    } else {
      owner->call(api.launch, launched.function, count, 1, 1, kernel.threads, 1, 1, launched.dynamicBytes, stream.get(),
                  values.data(), nullptr);
    }
    if (marker) { marker->end = recordEvent(0); }
    return marker;
  }
  std::unique_ptr<Recording> record(const std::function<void()>& launches) override {
    if (timed) { return {}; }
    owner->call(api.beginCapture, stream.get(), CAPTURE_RELAXED);
    bool whole = true;
    try {
      launches();
    } catch (const DeviceError&) {
      whole = false;  // as when an old driver cannot record a dependent launch
    }
    Handle made = nullptr, instance = nullptr;
    if (owner->attempt(api.endCapture, stream.get(), &made) != status::SUCCESS) { return {}; }
    const auto graph = owner->owned(made, api.destroyGraph);
    if (!whole || owner->attempt(api.instantiateGraph, &instance, made, nullptr, nullptr, 0) != status::SUCCESS) {
      return {};
    }
    return std::make_unique<CudaRecording>(owner, stream, instance);
  }
  void fill(Slice to, u32 pattern) override {
    owner->call(api.fill, addressOf(to), pattern, to.bytes / sizeof pattern, stream.get());
  }
  void copy(Slice to, Slice from) override {
    owner->call(api.copy, addressOf(to), addressOf(from), to.bytes, stream.get());
  }
  void write(Slice to, const void* from) override {
    owner->call(api.write, addressOf(to), from, to.bytes, stream.get());
  }
  void read(void* to, Slice from) override { owner->call(api.read, to, addressOf(from), from.bytes, stream.get()); }
  Event mark() override {
    const auto marker = std::make_shared<CudaMarker>(owner);
    marker->end = recordEvent(EVENT_DISABLE_TIMING);
    std::ignore = marker->reached();  // on Windows, only a query sends the commands on their way
    return marker;
  }

 private:
  std::shared_ptr<void> recordEvent(u32 flags) {
    Handle made = nullptr;
    owner->call(api.createEvent, &made, flags);
    auto event = owner->owned(made, api.destroyEvent);
    owner->call(api.recordEvent, made, stream.get());
    return event;
  }

  Owner owner;
  const Api& api;
  bool timed;
  std::shared_ptr<void> stream;
  std::optional<ConfiguredLaunch> configuredLaunch;
  std::vector<void*> values;  // of the last launch's arguments
};

}  // namespace

// The driver deals its streams out over a few queues of the card, and those in one queue take turns. With the oldest
// idle stream serving again, each worker keeps a queue to itself.
std::shared_ptr<void> CudaContext::borrowStream() {
  const std::scoped_lock lock(streamsMutex);
  auto idle = std::ranges::find_if(streams, [](const KeptStream& kept) { return kept.borrower.expired(); });
  if (idle == streams.end()) {
    Handle made = nullptr;
    call(api.createStream, &made, STREAM_NON_BLOCKING);
    idle = streams.insert(idle, {made, {}});
  }
  std::shared_ptr<void> borrowed(idle->handle, [](Handle) {});
  idle->borrower = borrowed;
  return borrowed;
}

std::unique_ptr<Stream> CudaContext::stream(bool timed) {
  return std::make_unique<CudaStream>(shared_from_this(), timed);
}

}  // namespace gpuowl::device::cuda
