// The constants of estimate.cpp. `gpuowl-lab refit` rewrites them from tools/lab/timings.csv, which are an H100's.
// Those for a home card's memory are estimates, and no timing moves them.
#pragma once

#include <array>

namespace gpuowl::plan {

// Work is for one complex value, in about what an FP64 stage of radix 8 takes. A factor multiplies what it names.
struct Costs {
  double microsPerWork = 6.5e-05;  // on one unit

  // Arithmetic: a ring's factor, and then work before that factor. Transforms are listed by their length.
  double f32 = 0.778;
  double m31 = 3.19;
  double m61 = 8.65;
  std::array<double, 17> floatTransform{0,     0, 0.368, 0.193, 0.264, 0.495, 0,    0.632, 0.652,
                                        0.506, 0, 1.23,  0,     1.63,  0,     1.34, 0.716};
  std::array<double, 17> m31Transform{0, 0, 0.0999, 1.2, 0.12, 0, 0, 2, 0.623, 1.95, 0, 0, 0, 0, 0, 0, 1.78};
  std::array<double, 17> m61Transform{0, 0, 0.1, 0.935, 0.137, 1.34, 0, 1.68, 0.441, 2.03, 0, 0, 0, 0, 0, 0, 2.33};
  double floatTwiddle = 0.399;
  double finiteTwiddle = 0.7;
  double product = 0.774;
  double finiteCarry = 0.681;

  // Other work.
  double exchangePerByte = 0.258;  // through local memory
  double carry = 2.25;
  double carryWaitPerRound = 3.31;
  double unusedCarry = 2.77;     // short carries travel in fours
  double loadPerLeg = 0.0884;    // in a stage that meets device memory
  double lastColumnRoots = 1.4;  // which come from there too
  double blockRoots = 3.1;       // shared by the legs of the rows' last stage

  // Factors on a stage.
  double crowded = 1.14;  // with many values in registers
  double crowdedM61 = 1.22;
  double narrowRowsOf16 = 0.81;  // whose legs have 8 bytes: they hide their own waits
  double spillPower = 0.281;     // of the registers needed over those given
  double splitColumns = 1.06;    // where a pass takes turns in local memory
  double splitRows = 1.02;
  double splitNarrowRows = 1.16;  // whose values have 8 bytes
  double bareColumns = 1.03;      // where it has no room there for gaps and tables
  double bareRows = 1.13;

  // A work-group that is alone on its unit: an item takes it so many times the unit's work for one.
  double stageMicros = 0.142;
  double aloneLatency = 122;
  double aloneIssue = 49.7;          // for each 128 threads, which are a wave for each scheduler
  double smallFiniteColumns = 1.31;  // work-groups of no more than that, with a finite ring
  double singleGroup = 1.08;
  double lastSetShare = 0.556;  // of the time of a unit's last few groups, that is not in proportion to their count

  // Device memory: work for each byte, and the share of it that other work does not hide.
  double memoryPerByte = 1.2;
  double homeMemoryPerByte = 2.41;  // cards with weak FP64 also have less bandwidth for each unit
  double exposedOnHomeCard = 0.623;
  double exposedPastCache = 0.388;
  double exposedInCache = 0.0627;
  double oneColumn = 2.16;  // narrow accesses
  double fourColumns = 0.344;
  double fourNarrowColumns = 0.741;  // on values of 8 bytes, which are stacked otherwise

  // A batch, for the mean product of a ladder. Its rows have every job in one kernel, and do more than one transform.
  double batchPerLeg = 0.6;    // work in the carry's stage
  double batchColumns = 0.93;  // factors on a stage
  double batchRows = 1.54;
  double batchThreeRings = 1.6;  // on the rows alone, as is the next
  double batchEightPairs = 1.16;
  double batchRowMemory = 1.19;  // exposed shares
  double batchColumnMemory = 1.47;
  double batchFourColumnMemory = 0.6;

  double launchMicros = 0.836;
  double meetingMicrosPerGroup = 0.00674;  // what resident groups take instead
};

}  // namespace gpuowl::plan
