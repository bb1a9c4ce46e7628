// The constants of estimate.cpp. `gpuowl-lab refit` rewrites them from tools/lab/timings.csv, which are an H100's.
// Those for a home card's memory are estimates, and no timing moves them.
#pragma once

#include <array>

namespace gpuowl::plan {

// Work is for one complex value, in about what an FP64 stage of radix 8 takes. A factor multiplies what it names.
struct Costs {
  double microsPerWork = 6.5e-05;  // on one unit

  // Arithmetic: a ring's factor, and then work before that factor. Transforms are listed by their length.
  double f32 = 0.75;
  double m31 = 3.29;
  double m61 = 8.87;
  std::array<double, 17> floatTransform{0,   0, 0.373, 0.194, 0.266, 0.491, 0,    0.625, 0.639,
                                        0.5, 0, 1.23,  0,     1.65,  0,     1.31, 0.707};
  std::array<double, 17> m31Transform{0, 0, 0.0996, 1.19, 0.121, 0, 0, 2.01, 0.647, 1.97, 0, 0, 0, 0, 0, 0, 1.71};
  std::array<double, 17> m61Transform{0, 0, 0.1, 0.926, 0.137, 1.3, 0, 1.7, 0.438, 2.21, 0, 0, 0, 0, 0, 0, 2.32};
  double floatTwiddle = 0.398;
  double finiteTwiddle = 0.691;
  double product = 0.766;
  double finiteCarry = 0.692;

  // Other work.
  double exchangePerByte = 0.255;  // through local memory
  double carry = 2.19;
  double carryWaitPerRound = 3.29;
  double unusedCarry = 2.79;      // short carries travel in fours
  double loadPerLeg = 0.0876;     // in a stage that meets device memory
  double lastColumnRoots = 1.45;  // which come from there too
  double blockRoots = 3.09;       // shared by the legs of the rows' last stage

  // Factors on a stage.
  double crowded = 1.15;  // with many values in registers
  double crowdedM61 = 1.23;
  double narrowRowsOf16 = 0.757;  // whose legs have 8 bytes: they hide their own waits
  double spillPower = 0.282;      // of the registers needed over those given
  double splitColumns = 0.964;    // where a pass takes turns in local memory
  double splitRows = 0.99;
  double splitNarrowRows = 1.16;  // whose values have 8 bytes
  double bareColumns = 1.08;      // where it has no room there for gaps and tables
  double bareRows = 1.15;

  // A work-group that is alone on its unit: an item takes it so many times the unit's work for one.
  double stageMicros = 0.141;
  double aloneLatency = 125;
  double aloneIssue = 51.4;          // for each 128 threads, which are a wave for each scheduler
  double smallFiniteColumns = 1.38;  // work-groups of no more than that, with a finite ring
  double singleGroup = 1.07;
  double lastSetShare = 0.574;  // of the time of a unit's last few groups, that is not in proportion to their count
  double otherWorkers = 0.5;    // the share of their groups' work that a resident group waits for

  // Device memory: work for each byte, and the share of it that other work does not hide.
  double memoryPerByte = 1.22;
  double homeMemoryPerByte = 2.41;  // cards with weak FP64 also have less bandwidth for each unit
  double exposedOnHomeCard = 0.623;
  double exposedPastCache = 0.381;
  double exposedInCache = 0.0627;
  double oneColumn = 2.16;  // narrow accesses
  double fourColumns = 0.344;
  double fourNarrowColumns = 0.741;  // on values of 8 bytes, which are stacked otherwise

  // A batch, for the mean product of a ladder. Its rows have every job in one kernel, and do more than one transform.
  double batchPerLeg = 0.578;   // work in the carry's stage
  double batchColumns = 0.922;  // factors on a stage
  double batchRows = 1.65;
  double batchThreeRings = 1.59;  // on the rows alone, as is the next
  double batchEightPairs = 1.11;
  double batchRowMemory = 1.15;  // exposed shares
  double batchColumnMemory = 1.46;
  double batchFourColumnMemory = 0.586;

  double launchMicros = 0.836;
  double meetingMicrosPerGroup = 0.00679;  // what resident groups take instead
};

}  // namespace gpuowl::plan
