// The constants of estimate.cpp. `gpuowl-lab refit` rewrites them from tools/lab/timings.csv, which are an H100's.
// Those for a home card's memory are estimates, and no timing moves them.
#pragma once

#include <array>

namespace gpuowl::plan {

// Work is for one complex value, in about what an FP64 stage of radix 8 takes. A factor multiplies what it names.
struct Costs {
  double microsPerWork = 6.5e-05;  // on one unit

  // Arithmetic: a ring's factor, and then work before that factor. Transforms are listed by their length.
  double f32 = 1.27;
  double m31 = 3.44;
  double withoutMinOfSum = 1.1;  // on M31; see kernels/base/vendor/ptx.cl
  double m61 = 8.08;
  std::array<double, 17> floatTransform{0,     0, 0.272, 0.204, 0.239, 0.529, 0,    0.791, 0.725,
                                        0.657, 0, 1.27,  0,     1.41,  0,     1.21, 0.751};
  std::array<double, 17> finiteTransform{0, 0, 0.1, 1.46, 0.136, 0, 0, 1.88, 0.462, 1.4, 0, 0, 0, 0, 0, 0, 4.93};
  double floatTwiddle = 0.312;
  double finiteTwiddle = 0.798;
  double product = 0.76;
  double secondRootCopy = 0.41;  // in the product's stage, where tables hold inverses too
  double finiteCarry = 0.712;

  // Other work.
  double exchangePerByte = 0.249;  // through local memory
  double carry = 3.78;
  double carryWaitPerRound = 1.52;
  double unusedSlot = 2.74;       // short carries travel in fours
  double loadPerLeg = 0.098;      // in a stage that meets device memory
  double lastColumnRoots = 1.18;  // which come from there too
  double blockRoots = 2.76;       // shared by the legs of the rows' last stage

  // Factors on a stage.
  double crowdedFloat = 1.13;  // with many values in registers
  double crowdedFinite = 1.17;
  double spillPower = 0.237;  // of the registers needed over those given
  double split = 1.06;        // where a pass takes turns in local memory
  double bare = 1.05;         // where it has no room there for gaps and tables

  // A work-group that is alone on its unit: an item takes it so many times the unit's work for one.
  double stageMicros = 0.167;
  double aloneLatency = 165;
  double aloneIssue = 45.7;  // for each 128 threads, which are a wave for each scheduler
  double singleGroup = 1.03;
  double lastWaveShare = 0.366;  // of a last, thin wave's time that is not in proportion to its groups

  // Device memory: work for each byte, and the share of it that other work does not hide.
  double memoryPerByte = 1.22;
  double homeMemoryPerByte = 2.41;  // cards with weak FP64 also have less bandwidth for each unit
  double exposedOnHomeCard = 0.623;
  double exposedPastCache = 0.38;
  double exposedInCache = 0.0643;
  double oneColumn = 2.16;  // narrow accesses
  double fourColumns = 0.344;

  double launchMicros = 0.809;
  double meetingMicrosPerGroup = 0.00529;  // what resident groups take instead
};

}  // namespace gpuowl::plan
