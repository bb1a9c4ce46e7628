// The constants of estimate.cpp. `gpuowl-lab refit` rewrites them from tools/lab/timings.csv, which are an H100's.
// Those for a home card's memory are estimates, and no timing moves them.
#pragma once

#include <array>

namespace gpuowl::plan {

// Work is for one complex value, in about what an FP64 stage of radix 8 takes. A factor multiplies what it names.
struct Costs {
  double microsPerWork = 6.5e-05;  // on one unit

  // Arithmetic: a ring's factor, and then work before that factor. Transforms are listed by their length.
  double f32 = 0.686;
  double m31 = 3.32;
  double m61 = 9.09;
  std::array<double, 17> floatTransform{0,     0, 0.411, 0.2, 0.322, 0.397, 0,    0.549, 0.552,
                                        0.433, 0, 1.19,  0,   1.69,  0,     1.23, 0.654};
  std::array<double, 17> m31Transform{0, 0, 0.0922, 1.05, 0.126, 0, 0, 2.05, 0.798, 1.77, 0, 0, 0, 0, 0, 0, 1.7};
  std::array<double, 17> m61Transform{0, 0, 0.1, 0.778, 0.127, 1.2, 0, 1.79, 0.496, 2.84, 0, 0, 0, 0, 0, 0, 2.33};
  double floatTwiddle = 0.39;
  double finiteTwiddle = 0.597;
  double product = 0.703;
  double finiteCarry = 0.732;

  // Other work.
  double exchangePerByte = 0.258;  // through local memory
  double carry = 1.73;
  double carryWaitPerRound = 3.56;
  double unusedCarry = 2.92;      // short carries travel in fours
  double loadPerLeg = 0.0828;     // in a stage that meets device memory
  double lastColumnRoots = 1.49;  // which come from there too
  double blockRoots = 2.93;       // shared by the legs of the rows' last stage

  // Factors on a stage.
  double crowded = 1.16;  // with many values in registers
  double crowdedM61 = 1.22;
  double narrowRowsOf16 = 0.731;  // whose legs have 8 bytes: they hide their own waits
  double spillPower = 0.258;      // of the registers needed over those given
  double splitColumns = 0.947;    // where a pass takes turns in local memory
  double splitRows = 0.982;
  double splitNarrowRows = 1.16;  // whose values have 8 bytes
  double bareColumns = 1.06;      // where it has no room there for gaps and tables
  double bareRows = 1.11;

  // A work-group that is alone on its unit: an item takes it so many times the unit's work for one.
  double stageMicros = 0.126;
  double aloneLatency = 115;
  double aloneIssue = 60.3;          // for each 128 threads, which are a wave for each scheduler
  double smallFiniteColumns = 1.51;  // work-groups of no more than that, with a finite ring
  double singleGroup = 1.04;
  double lastSetShare = 0.653;  // of the time of a unit's last few groups, that is not in proportion to their count

  // Device memory: work for each byte, and the share of it that other work does not hide.
  double memoryPerByte = 1.35;
  double homeMemoryPerByte = 2.41;  // cards with weak FP64 also have less bandwidth for each unit
  double exposedOnHomeCard = 0.623;
  double exposedPastCache = 0.358;
  double exposedInCache = 0.0614;
  double oneColumn = 2.16;  // narrow accesses
  double fourColumns = 0.344;
  double fourNarrowColumns = 0.741;  // on values of 8 bytes, which are stacked otherwise

  // A batch, for the mean product of a ladder. Its rows have every job in one kernel, and do more than one transform.
  double batchPerLeg = 0.429;   // work in the carry's stage
  double batchColumns = 0.899;  // factors on a stage
  double batchRows = 1.74;
  double batchThreeRings = 1.56;  // on the rows alone, as is the next
  double batchEightPairs = 1.09;
  double batchRowMemory = 1.11;  // exposed shares
  double batchColumnMemory = 1.35;
  double batchFourColumnMemory = 0.471;

  double launchMicros = 0.881;
  double meetingMicrosPerGroup = 0.00725;  // what resident groups take instead
};

}  // namespace gpuowl::plan
