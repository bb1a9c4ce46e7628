// NVIDIA's PTX where it pays, each piece beside its portable form. The host sets PTX once a probe has run.

#if PTX

// reqd_work_group_size would silently switch off -cl-nv-maxrregcount.
#define KERNEL kernel
#define WARP 32
#define WARP_BARRIER() __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory")

#ifdef JOINED
#define COHERENT ".relaxed.gpu"  // another unit wrote the data during this launch
#else
#define COHERENT ""
#endif

// Data passes through once, so it leaves the L1 cache to the roots.
INLINE ulong2 load16(global const ulong2* at) {
  ulong x, y;
  __asm__ volatile("ld" COHERENT ".global.L1::no_allocate.v2.b64 {%0,%1}, [%2];" : "=l"(x), "=l"(y) : "l"(at));
  return (ulong2)(x, y);
}
INLINE uint2 load8(global const uint2* at) {
  uint x, y;
  __asm__ volatile("ld" COHERENT ".global.L1::no_allocate.v2.b32 {%0,%1}, [%2];" : "=r"(x), "=r"(y) : "l"(at));
  return (uint2)(x, y);
}
INLINE void store16(global ulong2* at, ulong2 v) {
  __asm__ volatile("st.global.L1::no_allocate.v2.b64 [%0], {%1,%2};" ::"l"(at), "l"(v.x), "l"(v.y));
}
INLINE void store8(global uint2* at, uint2 v) {
  __asm__ volatile("st.global.L1::no_allocate.v2.b32 [%0], {%1,%2};" ::"l"(at), "r"(v.x), "r"(v.y));
}
INLINE void prefetchLine(global const void* at) { __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

// Values for other work-groups, in slots that are used over and over. Asking to stay in L2 gains 6% on an H100.
INLINE ulong lastingPolicy() {
  ulong policy;
  __asm__("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}
#define SHARED_ACCESS(type, bits, constraint)                                                                  \
  INLINE type fetch_##type(global const type* at) {                                                            \
    type value;                                                                                                \
    __asm__ volatile("ld.relaxed.gpu.global.L2::cache_hint.b" #bits " %0, [%1], %2;"                           \
                     : "=" constraint(value) : "l"(at), "l"(lastingPolicy()));                                 \
    return value;                                                                                              \
  }                                                                                                            \
  INLINE void publish_##type(global type* at, type value) {                                                    \
    __asm__ volatile("st.relaxed.gpu.global.L2::cache_hint.b" #bits " [%0], %1, %2;"                           \
                     :: "l"(at), constraint(value), "l"(lastingPolicy()));                                     \
  }

// Hides x from the optimiser, which would otherwise keep one stage's addresses and roots for a later one, and spill.
INLINE uint fresh(uint x) {
  __asm__ volatile("" : "+r"(x));
  return x;
}
INLINE int signedLow(int x, uint bits) {
  __asm__("szext.wrap.s32 %0, %0, %1;" : "+r"(x) : "r"(bits));
  return x;
}
// OpenCL's shifts first reduce their count modulo 64, which costs an instruction.
INLINE long shiftLeft(long x, uint count) {
  __asm__("shl.b64 %0, %0, %1;" : "+l"(x) : "r"(count));
  return x;
}
INLINE long shiftRight(long x, uint count) {
  __asm__("shr.s64 %0, %0, %1;" : "+l"(x) : "r"(count));
  return x;
}
// In two halves this stays one instruction; ptxas splits a mad.wide into a product and two additions.
INLINE long mulWide(int a, int b, long c) {
  int low = as_int2(c).x, high = as_int2(c).y;
  __asm__("mad.lo.cc.s32 %0, %2, %3, %0; madc.hi.s32 %1, %2, %3, %1;" : "+r"(low), "+r"(high) : "r"(a), "r"(b));
  return as_long((int2)(low, high));
}
// With these two, ptxas folds a shift of the high half into the addition.
INLINE long addWide(int2 a, int2 b) {
  int low = a.x, high = a.y;
  __asm__("add.cc.s32 %0, %0, %2; addc.s32 %1, %1, %3;" : "+r"(low), "+r"(high) : "r"(b.x), "r"(b.y));
  return as_long((int2)(low, high));
}
INLINE int highHalf(long x) {
  int high;
  __asm__("{ .reg .b32 low; mov.b64 {low, %0}, %1; }" : "=r"(high) : "l"(x));
  return high;
}
INLINE void nap() { __asm__ volatile("nanosleep.u32 60;"); }
INLINE void idle(uint cycles) {
  uint start, now;
  __asm__ volatile("mov.u32 %0, %%clock;" : "=r"(start));
  do __asm__ volatile("nanosleep.u32 100; mov.u32 %0, %%clock;" : "=r"(now));
  while (now - start < cycles);
}
// Adds one after this work-group's stores have arrived.
INLINE void announce(global uint* counter) {
  __asm__ volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

#else

#define KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
#define WARP 1
#define WARP_BARRIER() BARRIER()

INLINE ulong2 load16(global const ulong2* at) { return *at; }
INLINE uint2 load8(global const uint2* at) { return *at; }
INLINE void store16(global ulong2* at, ulong2 v) { *at = v; }
INLINE void store8(global uint2* at, uint2 v) { *at = v; }
INLINE void prefetchLine(global const void* at) {}
#define SHARED_ACCESS(type, bits, constraint)                                             \
  INLINE type fetch_##type(volatile global const type* at) { return *at; }                \
  INLINE void publish_##type(volatile global type* at, type value) { *at = value; }
INLINE uint fresh(uint x) { return x; }
INLINE int signedLow(int x, uint bits) { return (int)((uint)x << (32 - bits)) >> (32 - bits); }
INLINE long shiftLeft(long x, uint count) { return (ulong)x << count; }
INLINE long shiftRight(long x, uint count) { return x >> count; }
INLINE long mulWide(int a, int b, long c) { return (long)a * b + c; }
INLINE long addWide(int2 a, int2 b) { return as_long(a) + as_long(b); }
INLINE int highHalf(long x) { return x >> 32; }
INLINE void nap() {}
INLINE void idle(uint cycles) {}
INLINE void announce(global uint* counter) {
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_inc(counter);
}

#endif

SHARED_ACCESS(int, 32, "r")
SHARED_ACCESS(long, 64, "l")

#define CACHE_LINE 128
