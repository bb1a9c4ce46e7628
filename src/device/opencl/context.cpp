// The driver seam on OpenCL.

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "device/opencl/cl.h"

namespace gpuowl::device::opencl {

namespace {

struct ClContext : Context, std::enable_shared_from_this<ClContext> {
  ClContext(cl::Device card, bool isNvidia) : device(std::move(card)), nvidia(isNvidia) {
    checked([&] { handle = cl::Context(device); });
  }

  Buffer allocate(u64 bytes) override;
  std::shared_ptr<void> allocatePinned(u64 bytes) override;
  std::unique_ptr<Stream> stream(bool timed) override;
  std::shared_ptr<Program> compile(const ProgramText& text, u32 tier) override;
  std::shared_ptr<Program> load(const std::string& binary, const ProgramText& text) override;

  // Runs `work`, turning the bindings' exceptions into ours.
  template <typename Work>
  std::invoke_result_t<Work> checked(const Work& work) {
    try {
      return work();
    } catch (const cl::Error& error) { fail(error.what(), error.err()); }
  }
  [[noreturn]] void fail(std::string_view call, cl_int code);
  [[nodiscard]] std::string optionsFor(const ProgramText& text) const;

  cl::Device device;
  bool nvidia;
  cl::Context handle;
};
using Owner = std::shared_ptr<ClContext>;

constexpr std::string_view RUNNING = "a running command";

void ClContext::fail(std::string_view call, cl_int code) {
  const std::string what = fmt::format("{} failed with OpenCL error {}", call, code);
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY) {
    throw OutOfDeviceMemory(what + " (out of memory)");
  }
  // OpenCL has no code for a reset. These are what drivers return after one, but a launch may just be too large.
  constexpr cl_int NVIDIA_UNKNOWN = -9999;
  if (call == RUNNING || code == CL_DEVICE_NOT_AVAILABLE || code == CL_INVALID_COMMAND_QUEUE ||
      code == CL_INVALID_CONTEXT || code == NVIDIA_UNKNOWN ||
      (code == CL_OUT_OF_RESOURCES && call != "clEnqueueNDRangeKernel")) {
    lost = true;
  }
  if (lost) { throw DeviceLost(what + " (the device was reset or has failed)"); }
  throw DeviceError(what);
}

struct ClMemory : Memory {
  ClMemory(Owner context, cl::Buffer made) : owner(std::move(context)), handle(std::move(made)) {}

  std::shared_ptr<Memory> part(u64 offset, u64 bytes) override {
    const cl_buffer_region region{offset, bytes};
    return owner->checked([&] {
      return std::make_shared<ClMemory>(owner, handle.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region));
    });
  }

  Owner owner;
  cl::Buffer handle;
};

const cl::Buffer& handleOf(const Memory& memory) { return static_cast<const ClMemory&>(memory).handle; }

struct ClMarker : Marker {
  explicit ClMarker(Owner context) : owner(std::move(context)) {}

  [[nodiscard]] bool reached() const override {
    const cl_int status = owner->checked([&] { return event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(); });
    if (status < 0) { owner->fail(RUNNING, status); }
    return status == CL_COMPLETE;
  }
  [[nodiscard]] double micros() const override {
    return owner->checked([&] {
      const u64 start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
      return static_cast<double>(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - start) / 1000;
    });
  }

  Owner owner;
  cl::Event event;
};

struct ClKernel : Kernel {
  using Kernel::Kernel;
  cl::Kernel handle;
};

class ClProgram : public Program {
 public:
  ClProgram(Owner context, cl::Program built) : owner(std::move(context)), handle(std::move(built)) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(const std::string& name, u32 threads, u32 /*localBytes*/,
                                               const std::optional<Imitation>& /*imitation*/) const override {
    auto made = std::make_unique<ClKernel>(name, threads);
    made->handle = owner->checked([&] { return cl::Kernel(handle, name.c_str()); });
    return made;
  }
  [[nodiscard]] std::string binary() const override {
    const auto bytes = owner->checked([&] { return handle.getInfo<CL_PROGRAM_BINARIES>().at(0); });
    return {bytes.begin(), bytes.end()};
  }
  [[nodiscard]] std::string log() const override {
    return owner->checked([&] { return handle.getBuildInfo<CL_PROGRAM_BUILD_LOG>(owner->device); });
  }

 private:
  Owner owner;
  cl::Program handle;
};

class ClStream : public Stream {
 public:
  ClStream(Owner context, bool timeKernels)
      : owner(std::move(context)),
        queue(owner->handle, owner->device, timeKernels ? CL_QUEUE_PROFILING_ENABLE : 0),
        timed(timeKernels) {}

  Event launch(Kernel& kernel, u64 groups, std::span<const Argument> arguments) override {
    cl::Kernel& handle = static_cast<ClKernel&>(kernel).handle;
    const auto marker = timed ? std::make_shared<ClMarker>(owner) : nullptr;
    owner->checked([&] {
      for (u32 index = 0; const Argument& argument : arguments) {
        if (argument.value != nullptr) {
          handle.setArg(index++, argument.size, argument.value);
        } else {
          handle.setArg(index++, argument.memory != nullptr ? handleOf(*argument.memory) : cl::Buffer());
        }
      }
      queue.enqueueNDRangeKernel(handle, cl::NullRange, groups * kernel.threads, kernel.threads, nullptr,
                                 marker ? &marker->event : nullptr);
    });
    return marker;
  }
  void fill(Slice to, u32 pattern) override {
    owner->checked([&] { queue.enqueueFillBuffer(handleOf(to.memory), pattern, to.offset, to.bytes); });
  }
  void copy(Slice to, Slice from) override {
    owner->checked(
        [&] { queue.enqueueCopyBuffer(handleOf(from.memory), handleOf(to.memory), from.offset, to.offset, to.bytes); });
  }
  void write(Slice to, const void* from) override {
    owner->checked([&] { queue.enqueueWriteBuffer(handleOf(to.memory), CL_FALSE, to.offset, to.bytes, from); });
  }
  void read(void* to, Slice from) override {
    owner->checked([&] { queue.enqueueReadBuffer(handleOf(from.memory), CL_FALSE, from.offset, from.bytes, to); });
  }
  Event mark() override {
    const auto marker = std::make_shared<ClMarker>(owner);
    owner->checked([&] {
      queue.enqueueMarkerWithWaitList(nullptr, &marker->event);
      queue.flush();
    });
    return marker;
  }

 private:
  Owner owner;
  cl::CommandQueue queue;
  bool timed;
};

Buffer ClContext::allocate(u64 bytes) {
  const cl::Buffer buffer = checked([&] { return cl::Buffer(handle, CL_MEM_READ_WRITE, bytes); });
  return {std::make_shared<ClMemory>(shared_from_this(), buffer), bytes};
}

std::shared_ptr<void> ClContext::allocatePinned(u64 bytes) {
  return checked([&] {
    const cl::CommandQueue queue(handle, device);
    const cl::Buffer buffer(handle, CL_MEM_ALLOC_HOST_PTR, bytes);
    return std::shared_ptr<void>(queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes),
                                 [queue, buffer](void* mapped) {
                                   clEnqueueUnmapMemObject(queue(), buffer(), mapped, 0, nullptr, nullptr);
                                   clFinish(queue());
                                 });
  });
}

std::unique_ptr<Stream> ClContext::stream(bool timed) {
  return checked([&] { return std::make_unique<ClStream>(shared_from_this(), timed); });
}

std::string ClContext::optionsFor(const ProgramText& text) const {
  if (text.maxRegisters == 0) { return text.options; }
  if (nvidia) { return fmt::format("{} -cl-nv-maxrregcount={}", text.options, text.maxRegisters); }
  // Intel's own driver can give a thread twice the registers, on the chips that have them.
  const bool intel =
      device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_intel_device_attribute_query") != std::string::npos;
  return text.options + (intel ? " -cl-intel-256-GRF-per-thread" : "");
}

std::shared_ptr<Program> ClContext::compile(const ProgramText& text, u32 /*tier*/) {
  return checked([&] {
    cl::Program program(handle, text.source);
    try {
      program.build(optionsFor(text).c_str());
    } catch (const cl::BuildError& error) {
      failToBuild(text, error.getBuildLog().empty() ? "" : error.getBuildLog()[0].second);
    }
    return std::make_shared<ClProgram>(shared_from_this(), program);
  });
}

std::shared_ptr<Program> ClContext::load(const std::string& binary, const ProgramText& text) {
  return checked([&] {
    cl::Program program(handle, {device}, cl::Program::Binaries{{binary.begin(), binary.end()}});
    program.build(optionsFor(text).c_str());
    return std::make_shared<ClProgram>(shared_from_this(), program);
  });
}

}  // namespace

std::shared_ptr<Context> connect(const cl::Device& device, const Description& description) {
  return std::make_shared<ClContext>(device, description.architecture.starts_with("sm_"));
}

}  // namespace gpuowl::device::opencl
