// What a ring must supply, and the names that generic code knows it by: such code is included once for each ring, and
// under RING = m61, `mul` is m61_mul.
//
// A ring may reduce lazily, so a value is *tight*, a *sum* of up to six tight ones, or *loose*. A tight one will do for
// a sum. A sum becomes loose only if it is *lifted*, which adds a constant of the ring's. To lift a transform's first
// input is to lift all its outputs. Floating point makes no such difference. tests/gpu/ring_test.cpp holds the finite
// rings to this.

#define IN_RING(name) PASTE(RING, name)

// Types: a real number, a complex one, and what weighs and unweighs a word.
#define Scalar IN_RING(Scalar)
#define Elem IN_RING(Elem)
#define Weight IN_RING(Weight)

// Each takes the kinds of value named, and gives the kind after the arrow.
#define add IN_RING(add)                            // sum + sum -> sum
#define sub IN_RING(sub)                            // sum - sum -> sum
#define sumAndDifference IN_RING(sumAndDifference)  // both, as sums; or as loose values, if the first is lifted
#define settle IN_RING(settle)                      // loose -> tight
#define settleSum IN_RING(settleSum)                // sum -> tight
#define lift IN_RING(lift)                          // tight -> tight, lifted; likewise for a sum
#define settleLifted IN_RING(settleLifted)          // loose -> tight, lifted
#define unlift IN_RING(unlift)                      // lifted sum -> loose
#define scale IN_RING(scale)                        // sum * tight scalar -> tight
#define mul IN_RING(mul)                            // sum * tight -> tight
#define sqr IN_RING(sqr)                            // tight^2 -> tight
#define sqrMinus IN_RING(sqrMinus)                  // tight^2 - tight -> tight
#define quarter IN_RING(quarter)                    // sum / 4 -> tight
#define conjugateIf IN_RING(conjugateIf)            // tight -> tight
#define conjugateLooseIf IN_RING(conjugateLooseIf)  // loose -> loose
#define asRoot IN_RING(asRoot)                      // a tight root of unity -> the form that tables hold
#define scaleRoot IN_RING(scaleRoot)                // root * tight scalar -> that form
#define twiddle IN_RING(twiddle)                    // loose * root -> tight
#define twiddleSum IN_RING(twiddleSum)              // sum * root -> tight
#define twiddleConjugate IN_RING(twiddleConjugate)  // loose * conj root -> tight
#define shiftRoot IN_RING(shiftRoot)                // root * a row's factor -> tight
#define quarterTurn IN_RING(quarterTurn)            // sum * -i -> sum
#define eighthTurn IN_RING(eighthTurn)              // sum * sqrt -i -> sum of two
#define oddTurn IN_RING(oddTurn)                    // sum * a root of odd order -> tight
#define turnAndAdd IN_RING(turnAndAdd)              // the last level of a butterfly of 8 or 16 legs
#define dftPrime IN_RING(dftPrime)                  // tight -> sums, for an odd prime length
#define conjugatePower IN_RING(conjugatePower)      // conj w is this power of a root w of odd order n
#define joinWeights IN_RING(joinWeights)            // the weight of the sum of two phases
#define weigh IN_RING(weigh)                        // word -> tight, give or take the word itself
#define unweigh IN_RING(unweigh)                    // sum -> a plain number, of a sum's size

// From the host; see base/contract.h.
#define UNIT_ROOTS IN_RING(UNIT_ROOTS)
#define FIFTHS IN_RING(FIFTHS)
#define SEVENTHS IN_RING(SEVENTHS)
#define COLUMN_PADS IN_RING(COLUMN_PADS)
#define COLUMN_FLIPS IN_RING(COLUMN_FLIPS)
#define ROW_PADS IN_RING(ROW_PADS)
#define ROW_FLIPS IN_RING(ROW_FLIPS)
#define ROW_LINES IN_RING(ROW_LINES)
#define ROW_SCALE IN_RING(ROW_SCALE)
#define LINEAR_SCALE IN_RING(LINEAR_SCALE)
#define DATA_AT IN_RING(DATA_AT)
#define COLUMN_ROOTS_AT IN_RING(COLUMN_ROOTS_AT)
#define LAST_COLUMN_ROOTS_AT IN_RING(LAST_COLUMN_ROOTS_AT)
#define MIDDLE_ROOTS_AT IN_RING(MIDDLE_ROOTS_AT)
#define ROW_ROOTS_AT IN_RING(ROW_ROOTS_AT)
#define ROW_FACTORS_AT IN_RING(ROW_FACTORS_AT)
#define ROW_TABLES_AT IN_RING(ROW_TABLES_AT)

// The k-th power of the root of order n, for n up to 16, or to twice the first column radix in a NEGACYCLIC plan.
#define UNIT_ROOT(k, n) UNIT_ROOTS[(n) * ((n)-1) / 2 + (k) % (n)]
#define ONE UNIT_ROOT(0, 1).x

// Helpers within the rings.
#define scaleAdd IN_RING(scaleAdd)
#define roundProduct IN_RING(roundProduct)
#define negate IN_RING(negate)
#define loosen IN_RING(loosen)
#define shrink IN_RING(shrink)
#define timesPowerOf2 IN_RING(timesPowerOf2)
#define correlate3 IN_RING(correlate3)
#define dft3 IN_RING(dft3)
#define dft5 IN_RING(dft5)
#define dft7 IN_RING(dft7)
