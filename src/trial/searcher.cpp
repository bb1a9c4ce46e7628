#include "trial/searcher.h"

#include "base/bigint.h"

namespace gpuowl::trial {

namespace {

class HostSearcher : public Searcher {
 public:
  using Searcher::Searcher;

  [[nodiscard]] u32 maxSegments() const override { return 1; }

  std::function<Findings()> start(const Batch& batch) override {
    return [this, batch] {
      const std::vector<u32> survivors = sieve.survivors(batch.first, batch.count);
      Findings report{{}, {static_cast<u32>(survivors.size())}};
      for (const u32 i : survivors) {
        const mpz_class excess = excessOf(candidate(batch, i), method.range.exponent, method.arithmetic);
        if (mpz_divisible_2exp_p(excess.get_mpz_t(), batch.nearBits) != 0) { report.hits.push_back(i); }
      }
      return report;
    };
  }
};

}  // namespace

mpz_class excessOf(const mpz_class& q, u64 exponent, KernelKind arithmetic) {
  const mpz_class root = arithmetic == KernelKind::barrett ? mpz_class(2) : mpz_class((q + 1) / 2);
  return powerMod(root, exponent + 1, q) - root;
}

mpz_class Searcher::candidate(const Batch& batch, u32 i) const {
  return batch.first + toBig(stepOf(method.range.exponent)) * i;
}

std::unique_ptr<Searcher> hostSearcher(const Method& method) { return std::make_unique<HostSearcher>(method); }

}  // namespace gpuowl::trial
