// The constants of estimate.cpp. `gpuowl-lab refit` rewrites them from tools/lab/timings.csv, which are an H100's.
#pragma once

#include <array>

namespace gpuowl::plan {

// Work is for one complex value, in about what an FP64 stage of radix 8 takes. A factor multiplies what it names.
struct Costs {
  double microsPerWork = 6.5e-05;  // on one unit

  // Arithmetic: a ring's factor, and then work before that factor. Transforms are listed by their length.
  double f32 = 1.2;
  double m31 = 2.95;
  double m31WithoutMinOfSum = 3.7;  // see kernels/base/vendor/ptx.cl
  double m61 = 6.89;
  std::array<double, 17> floatTransform{0, 0, 0.18, 0.35, 0.35, 0.6, 0, 0.9, 0.6, 0.9, 0, 1.4, 0, 1.65, 0, 0.95, 0.9};
  std::array<double, 17> finiteTransform{0, 0, 0.1, 0.45, 0.196, 0, 0, 1.6, 0.693, 2.35, 0, 0, 0, 0, 0, 0, 1.68};
  double floatTwiddle = 0.45;
  double finiteTwiddle = 1.05;
  double product = 1.26;
  double secondRootCopy = 0.273;  // in the product's stage, where tables hold inverses too
  double finiteCarry = 0.948;

  // Other work.
  double exchangePerByte = 0.29;  // through local memory
  double carry = 3.5;
  double carryWaitPerRound = 2.5;
  double loadPerLeg = 0.08;  // in a stage that meets device memory

  // Factors on a stage.
  double crowdedFloat = 1.16;  // with many values in registers
  double crowdedFinite = 1.28;
  double spillPower = 0.27;    // of the registers needed over those given
  double split = 1.15;         // where a pass takes turns in local memory
  double splitWithM61 = 0.96;  // whose arithmetic hides the further barriers

  // A work-group that is alone on its unit: an item takes it so many times the unit's work for one.
  double stageMicros = 0.29;
  double aloneLatency = 97;
  double aloneIssue = 39;  // for each 128 threads, which are a wave for each scheduler
  double singleGroup = 1.05;
  double lastWaveShare = 0.4;  // of a last, thin wave's time that is not in proportion to its groups

  // Device memory: work for each byte, and the share of it that other work does not hide.
  double memoryPerByte = 1.45;
  double homeMemoryPerByte = 2.41;  // cards with weak FP64 also have less bandwidth for each unit
  double exposedOnHomeCard = 0.623;
  double exposedPastCache = 0.38;
  double exposedInCache = 0.08;
  double oneColumn = 2.16;  // narrow accesses
  double fourColumns = 0.36;

  double launchMicros = 2.1;
  double meetingMicrosPerGroup = 0.0085;  // what resident groups take instead
};

}  // namespace gpuowl::plan
