// From coefficients to words. Words are balanced: one of b bits lies within 2^(b-1) of zero.

typedef CARRY Carry;

// The low WORD_BITS bits of c + carry, or one more. The rest is the new carry.
INLINE Word splitWord(Coefficient c, Carry* carry, bool longer) {
  const long sum = c.low + *carry;
#if WORD_BITS > 32  // only the high half is cut
  const uint highBits = fresh(WORD_BITS - 32 + longer);
  const int high = signedLow(highHalf(sum), highBits), unit = fresh((longer ? 1 : 2) << (60 - WORD_BITS));
  *carry = c.high * unit + ((highHalf(sum) >> highBits) + (high < 0));
  return as_long((int2)((int)sum, high));
#else
  const uint bits = WORD_BITS + longer;
  // Short words round ties to even. A mean of -1/2 would otherwise swamp the coefficients of a long transform.
  const int up = WORD_BITS < 10 ? ~(int)sum >> bits & 1 : 0;
  const Word word =
      WORD_BITS < 31 ? signedLow((int)sum - up, bits) + up : shiftRight(shiftLeft(sum, 64 - bits), 64 - bits);
  *carry = (Carry)shiftRight(sum, bits) + (word < 0) + (Carry)((ulong)c.high << (61 - bits));
  return word;
#endif
}
