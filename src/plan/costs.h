// The constants of estimate.cpp. `gpuowl-lab refit` rewrites them from tools/lab/timings.csv, which are an H100's.
// Those for a home card's memory are estimates, and no timing moves them.
#pragma once

#include <array>

namespace gpuowl::plan {

// Work is for one complex value, in about what an FP64 stage of radix 8 takes. A factor multiplies what it names.
struct Costs {
  double microsPerWork = 6.5e-05;  // on one unit

  // Arithmetic: a ring's factor, and then work before that factor. Transforms are listed by their length.
  double f32 = 1.08;
  double m31 = 3.33;
  double withoutMinOfSum = 1.06;  // on M31; see kernels/base/vendor/ptx.cl
  double m61 = 7.76;
  std::array<double, 17> floatTransform{0,     0, 0.175, 0.353, 0.294, 0.518, 0,    0.748, 0.586,
                                        0.822, 0, 1.42,  0,     1.9,   0,     1.12, 1.02};
  std::array<double, 17> finiteTransform{0, 0, 0.1, 1.61, 0.16, 0, 0, 1.77, 0.501, 1.5, 0, 0, 0, 0, 0, 0, 3.07};
  double floatTwiddle = 0.398;
  double finiteTwiddle = 0.862;
  double product = 1.05;
  double secondRootCopy = 0.367;  // in the product's stage, where tables hold inverses too
  double finiteCarry = 0.935;

  // Other work.
  double exchangePerByte = 0.249;  // through local memory
  double carry = 4.95;
  double carryWaitPerRound = 2.81;
  double unusedSlot = 3.95;   // short carries travel in fours
  double loadPerLeg = 0.086;  // in a stage that meets device memory
  double lastColumnRoots = 0.5;  // which come from there too

  // Factors on a stage.
  double crowdedFloat = 1.25;  // with many values in registers
  double crowdedFinite = 1.48;
  double spillPower = 0.257;  // of the registers needed over those given
  double split = 1.08;        // where a pass takes turns in local memory
  double bare = 1.02;         // where it has no room there for gaps and tables

  // A work-group that is alone on its unit: an item takes it so many times the unit's work for one.
  double stageMicros = 0.215;
  double aloneLatency = 163;
  double aloneIssue = 30.6;  // for each 128 threads, which are a wave for each scheduler
  double singleGroup = 1.05;
  double lastWaveShare = 0.373;  // of a last, thin wave's time that is not in proportion to its groups

  // Device memory: work for each byte, and the share of it that other work does not hide.
  double memoryPerByte = 1.48;
  double homeMemoryPerByte = 2.41;  // cards with weak FP64 also have less bandwidth for each unit
  double exposedOnHomeCard = 0.623;
  double exposedPastCache = 0.402;
  double exposedInCache = 0.0747;
  double oneColumn = 2.16;  // narrow accesses
  double fourColumns = 0.356;

  double launchMicros = 1.25;
  double meetingMicrosPerGroup = 0.00504;  // what resident groups take instead
};

}  // namespace gpuowl::plan
