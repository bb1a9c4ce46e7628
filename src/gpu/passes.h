// A plan's kernels and tables on a device, and the order of their launches.
//
// Between operations a register's data is carried, weighted and transformed along its columns. A product is a row
// pass, within middle passes where the plan has them, and then a column pass.
#pragma once

#include <map>

#include "engine/engine.h"
#include "gpu/gpu.h"
#include "gpu/programs.h"
#include "opencl/queue.h"

class Passes {
 public:
  // `plan` is fitted.
  Passes(const Gpu& gpu, const Plan& plan, u64 exponent, bool squaringsOnly);

  void square(const cl::Buffer& x, u64 times, Step step);
  void prepare(const cl::Buffer& to, const cl::Buffer& y);
  void multiply(const cl::Buffer& x, const cl::Buffer& y, const cl::Buffer& minus);  // `minus` may be null
  void add(const cl::Buffer& x, const cl::Buffer& y, int sign);

  // To and from words(), through `scratch`.
  void toWords(const cl::Buffer& x, const cl::Buffer& scratch);
  void fromWords(const cl::Buffer& x);
  [[nodiscard]] const cl::Buffer& words() const { return wordBuffer; }

  Health takeHealth();

  Queue queue;

 private:
  // As in the kernels.
  struct DeviceStep {
    i64 addend = 0;
    u32 addendWord = 0;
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
  void watchedColumnPass(const cl::Buffer& x, DeviceStep step);
  u64 plainSquarings(const cl::Buffer& x, u64 most);
  [[nodiscard]] DeviceStep deviceStep(Step step) const;
  [[nodiscard]] u32 knob(Knob name) const { return plan.knobs.at(name); }
  void clearCarries();

  Plan plan;
  u64 exponent;
  Hardware hardware;
  std::map<Program, PendingProgram> programs;
  std::map<std::pair<Program, std::string_view>, cl::Kernel> kernels;
  cl::Buffer roots, places, carries, status, wordBuffer;
  std::string layout;
  bool fused;
  u32 arrivals = 0;
  u64 unwatched = 0;  // plain squarings since round-off was measured
};
