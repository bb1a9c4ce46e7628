// The idioms of every kernel. The host defines THREADS, the size of its work-groups.

#define INLINE static inline __attribute__((always_inline))

// A loop that is unrolled, so that its arrays live in registers. Its count may become constant only through inlining,
// and clang's plain `unroll` would spoil such a loop before then.
#ifdef __NV_CL_C_VERSION
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#else
#define EACH(i, count) _Pragma("clang loop unroll(full)") for (int i = 0; i < (count); ++i)
#endif

#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

// Deals `count` items to the work-group's threads, in as many rounds as that takes.
#define SHARE(item, me, count)                                                                           \
  _Pragma("unroll 1") for (uint round = 0, item = (me); round < ((count) + THREADS - 1) / THREADS;       \
                           ++round, item += THREADS) if ((count) % THREADS == 0 || item < (count))

// What the kernels tell the host and each other.
typedef struct {
  uint roundOff;  // the bits of a float, which order as integers do
  uint stalled;
  uint tickets;
  uint arrivals;
} Status;
