// What src/trial/device_searcher.cpp and the kernels of trial factoring agree on. Both include this file.
//
// The host also puts these definitions in front of search.cl. A test holds the list to what it really defines.
//
//   LEADING, OTHERS, STEPS   In a program for one range, its Ladder. 0 in the program for any
//   LOW_BITS, HIGH_BITS      Each candidate lies between those powers of two
//   BARRETT          1 for mixed.cl or barrett.cl, 0 for montgomery.cl
//   SEGMENT_WORDS    The most that a segment has, in words of 32 candidates
//   THREADS, PTX, LOCAL_BYTES   As in base/contract.h

#ifndef __cplusplus
typedef uint u32;
typedef ulong u64;
#else
#pragma once

#include <base/types.h>

namespace gpuowl::trial {
#endif

#define CLASS_MODULUS 4620U
// mixed.cl serves the levels from the first of these to the last, and is quicker from the second on.
#define LEAST_MIXED_BITS 58
#define LEAST_QUICK_BITS 66
#define MOST_MIXED_BITS 80
#define BARRETT_SPLIT(highBits) ((highBits)-48)                    // where barrett.cl cuts a number in two
#define MONTGOMERY_BITS(highBits) ((highBits) <= 86 ? 90U : 112U)  // log2(R)
enum { MAX_HITS = 2048, MAX_SEGMENTS = 16384 };                    // of one launch
enum { PATTERN_PRIMES = 13 };                                      // the first of the sieve's table: 13 to 61

// The way to a power by squarings, from its leading bits. Each step takes in one of the others.
typedef struct {
  u32 leading;
  u32 others;  // the first at the top
  u32 steps;   // below 32 for every exponent
} Ladder;

// What all work-groups of a launch share. Its candidates are q(shift, i) = base + 2p (shift + 4620 i).
typedef struct {
  u64 exponent;
  u64 baseLow;
  u32 baseHigh;
  Ladder ladder;
  u32 target;  // the kernels' excess at a factor: 0 for 2^p - 1. For 2^p + 1 it is -4 by Barrett, -1 by Montgomery
  u32 mask;    // of the bits by which a near miss is judged
  u32 sharedPrimes;  // where the sieve's tiers end in its table
  u32 loopedPrimes;
  u32 primes;
  u32 unused;  // Mesa leaves the padding at a struct's end out of an argument's size
} Search;

// A work-group's part of one class: q(shift, i), for `length` values of i from `start` on.
typedef struct {
  u32 shift;
  u32 start;
  u32 length;
  u32 tested;  // the survivors, which the work-group adds to 0
} Segment;

// An entry of the sieve's table. The prime divides q(shift, i) for i = lastMultiple - shift classStep, modulo itself.
typedef struct {
  u32 prime;
  u32 reciprocal;    // floor(2^32 / prime)
  u32 lastMultiple;  // the last below 2^32
  u32 classStep;     // 1 / 4620 mod prime
} __attribute__((aligned(16))) SievePrime;

// What a launch is to do, and what it did.
typedef struct {
  u32 hitCount;
  u32 hitSum;             // of HIT_TERM, so that no hit is lost or changed unseen
  u32 flaws;              // wrong entries of the sieve's table, and work-groups whose balance is off
  u32 hits[MAX_HITS][2];  // a segment's number, and the place in it
  Segment segments[MAX_SEGMENTS];
} DeviceBatch;
#define HIT_TERM(segment, place) (((segment) + 1) * 0x9e3779b1U + (place))

#ifdef __cplusplus
}  // namespace gpuowl::trial
#endif
