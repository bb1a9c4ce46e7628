// The transform along the slots and the kernel, for the current RING. The way there is decimation in frequency, and the
// way back is its transpose, with the same roots. So nothing is put in order, and sum i arrives at position -i.

#define CELLS (LOCAL_BYTES / sizeof(Elem))

typedef struct {
  Elem cells[2][CELLS / 2];  // of each side
} Across;

// Cuts each block of `span` values into `radix` blocks, or joins them, on both sides. On the way there it takes and
// gives tight values, and on the way back loose ones.
INLINE void stageAcross(local Across* scratch, global const Elem* twiddles, uint length, Crew crew, uint span,
                        int radix, bool back) {
  const uint stride = span / radix;  // a power of 2
  for (uint item = crew.member; item < length / radix; item += crew.members) {
    const uint offset = item & (stride - 1), first = (item - offset) * radix + offset;
    Elem roots[MAX_RADIX];
    EACH(i, radix - 1) roots[i] = twiddles[TWIDDLES_OF_SPAN(span) + i * stride + offset];
    EACH(side, 2) {
      Elem v[MAX_RADIX];
      EACH(leg, radix) v[leg] = scratch->cells[side][cellOf(crew, first + leg * stride)];
      if (!back) dftToLoose(v, radix, false);
      EACH(leg, radix) v[leg] = leg == 0 ? settle(v[leg]) : twiddle(v[leg], roots[leg - 1]);
      if (back) dftToLoose(v, radix, false);
      EACH(leg, radix) scratch->cells[side][cellOf(crew, first + leg * stride)] = v[leg];
    }
  }
}

// The radices are not constants, so that one program serves every length.
INLINE void anyStageAcross(local Across* scratch, global const Elem* twiddles, uint length, Crew crew, uint span,
                           uint radix, bool back) {
  switch (radix) {
    case 2: stageAcross(scratch, twiddles, length, crew, span, 2, back); break;
    case 3: stageAcross(scratch, twiddles, length, crew, span, 3, back); break;
#if MAX_RADIX == 8
    case 8: stageAcross(scratch, twiddles, length, crew, span, 8, back); break;
#endif
    default: stageAcross(scratch, twiddles, length, crew, span, 4, back);
  }
}

KERNEL void IN_RING(convolve)(EACH_BUFFER(BUFFER_PARAMETER) global const char* restrict roots,
                              global const Elem* restrict twiddles, Convolution job, Scalar inverseLength) {
  SCRATCH(Across, scratch);
  const uint me = get_local_id(0);
  const Crew crew = {me & ((1 << job.pairBits) - 1), job.pairBits, me >> job.pairBits, THREADS >> job.pairBits};
  const uint pair = ((job.firstGroup + (uint)get_group_id(0)) << job.pairBits) + crew.pair;
  const bool exists = pair < ALL_PAIRS;
  const PairPlace place = placeOfPair(exists ? pair : 0);
  // Two neighbours move the two sides of a slot, so that a wave's access spans half as many pages.
  const uint ownSide = crew.member % 2, slotsAtOnce = crew.members / 2;
  const uint inSlot = preparedAt(place.row, ownSide, place.cell);
#define IN_SLOT(slots, i) (PART(slotAddress(EACH_BUFFER(BUFFER_ARGUMENT) & job, slots, i), DATA_AT) + inSlot)
#define FINAL_CELL(side, block, leg) scratch->cells[side][cellOf(crew, (block)*MAX_RADIX + (leg))]

  // The first factor's spectrum waits in private memory, which leaves the local memory to twice the length.
  Elem kept[ROUNDS(CELLS / 2 / MAX_RADIX)][2][MAX_RADIX];
  uint span;

#pragma unroll 1
  for (int factor = 0; factor < 2; ++factor) {
    const DeviceSlots slots = factor == 0 ? job.a : job.b;
    const uint centre = max(0, -slots.start);  // of a mirrored list, whose slots are loaded once for both halves
    for (uint first = centre + crew.member / 2; first < job.length; first += LOADS_AT_ONCE * slotsAtOnce) {
      Elem v[LOADS_AT_ONCE];
      EACH(k, LOADS_AT_ONCE) {
        const uint i = first + k * slotsAtOnce;
        v[k] = exists && i < slots.count ? load(IN_SLOT(slots, i)) : (Elem)0;
      }
      EACH(k, LOADS_AT_ONCE) {
        const uint i = first + k * slotsAtOnce;
        if (i < job.length) scratch->cells[ownSide][cellOf(crew, i)] = v[k];
        if (i <= 2 * centre) scratch->cells[ownSide][cellOf(crew, 2 * centre - i)] = v[k];
      }
    }
    GLOBAL_BARRIER();  // the sums go where other threads have loaded

    span = job.length;
    for (uint stage = 0; stage < job.stages; ++stage) {
      anyStageAcross(scratch, twiddles, job.length, crew, span, radixAcross(&job, stage), false);
      span /= radixAcross(&job, stage);
      BARRIER();
    }

    // The final stage has no twiddles. A thread holds a block of each side, as the product needs both.
    for (uint block = crew.member, held = 0; block < job.length / MAX_RADIX; block += crew.members, ++held) {
      Elem v[2][MAX_RADIX];
      EACH(side, 2) {
        EACH(leg, MAX_RADIX) v[side][leg] = FINAL_CELL(side, block, leg);
        dft(v[side], MAX_RADIX, false, false);
      }
      if (factor == 0) {
        EACH(side, 2) {
          EACH(leg, MAX_RADIX) kept[held][side][leg] = scale(v[side][leg], inverseLength);
        }
        continue;
      }
      const Elem twist = pairFactorAt(roots, place.row, place.cell);
      EACH(leg, MAX_RADIX) multiplyPair(&v[0][leg], &v[1][leg], kept[held][0][leg], kept[held][1][leg], twist);
      EACH(side, 2) {
        dftToLoose(v[side], MAX_RADIX, false);
        EACH(leg, MAX_RADIX) FINAL_CELL(side, block, leg) = v[side][leg];
      }
    }
    BARRIER();
  }

  for (uint stage = job.stages; stage-- > 0;) {
    span *= radixAcross(&job, stage);
    anyStageAcross(scratch, twiddles, job.length, crew, span, radixAcross(&job, stage), true);
    BARRIER();
  }
  for (uint i = crew.member / 2; exists && i < job.sums.count; i += slotsAtOnce) {
    const uint position = job.first + i ? job.length - job.first - i : 0;
    store(IN_SLOT(job.sums, i), settle(scratch->cells[ownSide][cellOf(crew, position)]));
  }
}

#undef RING
