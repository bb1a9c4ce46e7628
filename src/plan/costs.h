// The constants of estimate.cpp. `gpuowl-lab refit` rewrites them from tools/lab/timings.csv, which are an H100's.
// Those for a home card's memory are estimates, and no timing moves them.
#pragma once

#include <array>

namespace gpuowl::plan {

// Work is for one complex value, in about what an FP64 stage of radix 8 takes. A factor multiplies what it names.
struct Costs {
  double microsPerWork = 6.5e-05;  // on one unit

  // Arithmetic: a ring's factor, and then work before that factor. Transforms are listed by their length.
  double f32 = 1.42;
  double m31 = 3.43;
  double withoutMinOfSum = 1.1;  // on M31; see kernels/base/vendor/ptx.cl
  double m61 = 8.17;
  std::array<double, 17> floatTransform{0,     0, 0.219, 0.238, 0.242, 0.549, 0,    0.985, 0.568,
                                        0.889, 0, 0.946, 0,     1.75,  0,     1.32, 1.02};
  std::array<double, 17> finiteTransform{0, 0, 0.1, 1.5, 0.139, 0, 0, 1.92, 0.528, 1.65, 0, 0, 0, 0, 0, 0, 4.46};
  double floatTwiddle = 0.331;
  double finiteTwiddle = 0.798;
  double product = 0.808;
  double secondRootCopy = 0.391;  // in the product's stage, where tables hold inverses too
  double finiteCarry = 0.858;

  // Other work.
  double exchangePerByte = 0.249;  // through local memory
  double carry = 4.32;
  double carryWaitPerRound = 1.13;
  double unusedSlot = 2.26;        // short carries travel in fours
  double loadPerLeg = 0.139;       // in a stage that meets device memory
  double lastColumnRoots = 0.887;  // which come from there too

  // Factors on a stage.
  double crowdedFloat = 1.22;  // with many values in registers
  double crowdedFinite = 1.28;
  double spillPower = 0.218;  // of the registers needed over those given
  double split = 1.05;        // where a pass takes turns in local memory
  double bare = 1.03;         // where it has no room there for gaps and tables

  // A work-group that is alone on its unit: an item takes it so many times the unit's work for one.
  double stageMicros = 0.234;
  double aloneLatency = 154;
  double aloneIssue = 32.1;  // for each 128 threads, which are a wave for each scheduler
  double singleGroup = 1.04;
  double lastWaveShare = 0.309;  // of a last, thin wave's time that is not in proportion to its groups

  // Device memory: work for each byte, and the share of it that other work does not hide.
  double memoryPerByte = 1.25;
  double homeMemoryPerByte = 2.41;  // cards with weak FP64 also have less bandwidth for each unit
  double exposedOnHomeCard = 0.623;
  double exposedPastCache = 0.369;
  double exposedInCache = 0.0679;
  double oneColumn = 2.16;  // narrow accesses
  double fourColumns = 0.347;

  double launchMicros = 0.944;
  double meetingMicrosPerGroup = 0.00583;  // what resident groups take instead
};

}  // namespace gpuowl::plan
