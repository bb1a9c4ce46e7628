// Between an integer modulo 2^p - 1 and its N balanced words, of which word i starts at bit ceil(p i / N).
#pragma once

#include <gmpxx.h>

#include <optional>
#include <span>

#include "base/types.h"

namespace gpuowl::gpu {

// `value` is in [0, 2^exponent). Word is i32 or i64.
template <typename Word>
void splitIntoWords(const mpz_class& value, u64 exponent, std::span<Word> words);

// In [0, 2^exponent - 1). The words may be a few bits too long.
template <typename Word>
mpz_class joinWords(std::span<const Word> words, u64 exponent);

// How many words from each end lowBitsOfWords() needs.
constexpr size_t END_WORDS = 32;

// The low 64 bits of joinWords(). Nothing when the last words are too small to tell the value's sign.
template <typename Word>
std::optional<u64> lowBitsOfWords(std::span<const Word> first, std::span<const Word> last, u64 exponent, u64 count);

}  // namespace gpuowl::gpu
