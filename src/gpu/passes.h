// A plan's kernels and tables on a device, and the order of their launches.
//
// Between operations a register's data is carried, weighted and transformed along its columns. A product is a row
// pass, within middle passes where the plan has them, and then a column pass.
#pragma once

#include <map>
#include <span>

#include "device/queue.h"
#include "engine/engine.h"
#include "gpu/abi/programs.h"
#include "gpu/gpu.h"

namespace gpuowl::gpu {

class Passes {
 public:
  // `plan` is fitted. A program is built when it is first needed, unless that was done before.
  Passes(const Gpu& gpu, const Plan& plan, u64 exponent, bool sampleRoundOff);

  // Once for each step, whose shift is that of its result.
  void square(const cl::Buffer& x, std::span<const Step> steps);
  void prepare(const cl::Buffer& to, const cl::Buffer& y);
  void multiply(const cl::Buffer& x, const cl::Buffer& y, const cl::Buffer& minus);  // `minus` may be null
  void add(const cl::Buffer& x, const cl::Buffer& y, int sign);

  // To and from words(), through `scratch`.
  void toWords(const cl::Buffer& x, const cl::Buffer& scratch);
  void fromWords(const cl::Buffer& x);
  [[nodiscard]] const cl::Buffer& words() const { return wordBuffer; }

  Health takeHealth();

  device::Queue queue;

 private:
  // As in the kernels.
  struct DeviceStep {
    i64 addend = 0;
    u32 addendAt = 0;
    i32 factor = 1;
  };
  struct Status {
    float roundOff = 0;
    u32 stalled = 0, tickets = 0, arrivals = 0;
  };

  cl::Kernel& kernel(Program program, const char* name);
  template <typename... Args>
  cl::Kernel& columnKernel(Program program, const char* name, const cl::Buffer& x, const Args&... args);
  void rowPass(Program job, const cl::Buffer& to, const cl::Buffer& from, const cl::Buffer& y = {},
               const cl::Buffer& z = {});
  void middlePass(u32 stage, const char* name, const cl::Buffer& to, const cl::Buffer& from);
  void linearPass(const cl::Buffer& to, const cl::Buffer& x, const cl::Buffer& y, int sign);
  void columnPass(Program program, const cl::Buffer& x, Step step = {});
  void joinedPasses(Program program, const cl::Buffer& x, std::span<const Step> steps);
  [[nodiscard]] DeviceStep deviceStep(Step step) const;
  [[nodiscard]] u32 knob(Knob name) const { return plan.knobs.at(name); }
  void clearCarries();

  Plan plan;
  u64 exponent;
  device::Compiler compiler;
  Hardware hardware;
  std::map<std::pair<Program, std::string_view>, cl::Kernel> kernels;
  cl::Buffer roots, places, carries, status, wordBuffer;
  std::string layout;
  bool fused;
  bool samplesRoundOff;
  u32 arrivals = 0;
  u64 unwatched = 0;  // squarings since round-off was measured
};

}  // namespace gpuowl::gpu
