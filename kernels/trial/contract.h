// What src/trial/device_searcher.cpp and the kernels of trial factoring agree on. Both include this file.
//
// The host also puts these definitions in front of search.cl. A test holds the list to what it really defines.
//
//   EXPONENT         p
//   STEP             2 * 4620 p
//   LOW_BITS, HIGH_BITS   Each candidate lies between those powers of two
//   BARRETT          1 for barrett.cl, 0 for montgomery.cl
//   SPLIT            Where barrett.cl cuts a number in two
//   SEGMENT_WORDS    The size of a segment, in words of 32 candidates
//   SHARED_PRIMES, LOOPED_PRIMES, PRIMES   Where the sieve's tiers end in its table
//   THREADS, PTX, LOCAL_BYTES   As in base/contract.h

#ifndef __cplusplus
typedef uint u32;
#else
#pragma once

#include <base/types.h>

namespace gpuowl::trial {
#endif

enum { MAX_HITS = 2048, MAX_SEGMENTS = 16384 };  // of one launch
enum { FIRST_TABLE_PRIME = 67 };                 // sieve.cl has the smaller ones built in

// An entry of the sieve's table.
typedef struct {
  u32 prime;
  u32 reciprocal;  // floor(2^32 / prime)
} __attribute__((aligned(8))) SievePrime;

// What a launch did. It starts as zeros.
typedef struct {
  u32 hitCount;
  u32 hits[MAX_HITS];        // their values of i
  u32 tested[MAX_SEGMENTS];  // the survivors in each segment
} DeviceReport;

#ifdef __cplusplus
}  // namespace gpuowl::trial
#endif
