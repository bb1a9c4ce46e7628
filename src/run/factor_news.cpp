#include "run/factor_news.h"

#include "base/log.h"

namespace gpuowl::run {

void sayFactors(u64 exponent, const std::vector<mpz_class>& factors, std::string_view method) {
  for (const mpz_class& factor : factors) {
    say("*** 2^{} - 1 has the factor {} ({} bits), found by {} ***", exponent, factor.get_str(),
        mpz_sizeinbase(factor.get_mpz_t(), 2), method);
  }
}

}  // namespace gpuowl::run
