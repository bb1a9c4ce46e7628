#include "engine/kronecker.h"

namespace gpuowl::inline engine {

namespace {

mpz_class packed(const std::vector<mpz_class>& values, Slots slots, std::size_t limbsEach) {
  mpz_class number;
  const auto size = static_cast<mp_size_t>(slots.count * limbsEach);
  mp_limb_t* limbs = mpz_limbs_write(number.get_mpz_t(), size);
  std::fill_n(limbs, size, 0);
  for (u32 i = 0; i < slots.count; ++i) {
    const mpz_srcptr value = values[slots[i]].get_mpz_t();
    std::copy_n(mpz_limbs_read(value), mpz_size(value), limbs + i * limbsEach);
  }
  mpz_limbs_finish(number.get_mpz_t(), size);
  return number;
}

}  // namespace

void convolveIntegers(std::vector<mpz_class>& values, u64 bits, Slots sums, Slots a, Slots b, u32 first) {
  const std::size_t limbsEach = (2 * bits + std::bit_width(a.count)) / GMP_NUMB_BITS + 1;
  const mpz_class product = packed(values, a, limbsEach) * packed(values, b, limbsEach);
  const std::size_t size = mpz_size(product.get_mpz_t());
  for (u32 k = 0; k < sums.count; ++k) {
    const std::size_t start = std::min((first + k) * limbsEach, size);
    mpz_import(values[sums[k]].get_mpz_t(), std::min(limbsEach, size - start), -1, sizeof(mp_limb_t), 0, 0,
               mpz_limbs_read(product.get_mpz_t()) + start);
  }
}

}  // namespace gpuowl::inline engine
