// OpenCL C to PTX without a context. In exclusive-process mode, which clusters set, a card refuses an OpenCL context
// while CUDA's lives, and a run needs new kernels at any time. NVIDIA does not document these functions, so other cards
// keep to OpenCL's.

#include <fmt/format.h>

#include <mutex>

#include "base/errors.h"
#include "device/cuda/api.h"
#include "device/cuda/cuda.h"

namespace gpuowl::device::cuda {

namespace {

[[noreturn]] void onlyCompiles() { throw DeviceError("NVIDIA's compiler runs no kernels"); }

struct PtxProgram : Program {
  PtxProgram(std::string text, std::string messages) : ptx(std::move(text)), buildLog(std::move(messages)) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(const std::string& /*name*/, u32 /*threads*/, u32 /*localBytes*/,
                                               const std::optional<Imitation>& /*imitation*/) const override {
    onlyCompiles();
  }
  [[nodiscard]] std::string binary() const override { return ptx; }
  [[nodiscard]] std::string log() const override { return buildLog; }

  std::string ptx, buildLog;
};

struct BareCompiler : Context {
  BareCompiler(const std::string& library, std::string target)
      : architecture(std::move(target)),
        compileProgram(library, "NvCliCompileProgram"),
        freeLog(library, "NvCliCompileLogFree"),
        freeProgram(library, "NvCliCompiledProgramFree") {}

  std::shared_ptr<Program> compile(const ProgramText& text, u32 /*tier*/) override {
    static std::mutex oneAtATime;  // as in the driver
    const std::scoped_lock lock(oneAtATime);
    const std::string options = fmt::format("-nv-m64 -cl-nv-arch {} -cl-nv-cstd=CL1.2 {}", architecture, text.options);
    const char* const source = text.source.c_str();
    const size_t length = text.source.size();
    char *log = nullptr, *ptx = nullptr;
    const Status code = compileProgram.call(&source, 1, &length, options.c_str(), &log, &ptx);
    auto program = std::make_shared<PtxProgram>(ptx != nullptr ? ptx : "", log != nullptr ? log : "");
    if (log != nullptr) { freeLog.call(log); }
    if (ptx != nullptr) { freeProgram.call(ptx); }
    if (code != status::SUCCESS) { failToBuild(text, program->log()); }
    return program;
  }
  Buffer allocate(u64 /*bytes*/) override { onlyCompiles(); }
  std::shared_ptr<void> allocatePinned(u64 /*bytes*/) override { onlyCompiles(); }
  std::unique_ptr<Stream> stream(bool /*timed*/) override { onlyCompiles(); }
  std::shared_ptr<Program> load(const std::string& /*binary*/, const ProgramText& /*text*/) override { onlyCompiles(); }

  std::string architecture;
  Function<const char* const*, u32, const size_t*, const char*, char**, char**> compileProgram;
  Function<const char*> freeLog, freeProgram;
};

}  // namespace

std::shared_ptr<const Device> bareCompiler(const Description& card, const std::string& library) {
  const auto compiler = std::make_shared<BareCompiler>(library, card.architecture);
  return std::make_shared<Device>(card, [compiler] { return compiler; });
}

}  // namespace gpuowl::device::cuda
