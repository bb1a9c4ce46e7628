#include "machine/batches.h"

#include "gpu/source.h"

namespace gpuowl::machine {

namespace {

class BatchSource : public EngineSource {
 public:
  BatchSource(tune::DeviceSetup device, Modulus number, MakeEngines forSingles)
      : setup(std::move(device)), modulus(number), makeSingles(std::move(forSingles)) {}

  std::unique_ptr<Engine> open() override { return current().open(); }
  bool retreat() override { return current().retreat(); }
  bool avoidStalls() override { return current().avoidStalls(); }

  void require(Needs needs) override {
    if (needs.lanes > 0 && !batches) {
      setup.request.lanes = needs.lanes;
      const auto found = plan::findPlans(setup.request, modulus.exponent, setup.gpu.hardware);
      batches = gpu::gpuEngines(setup.gpu, found.front().plan, modulus, setup.request.knobs);
    }
    wantsBatch = needs.lanes > 0;
    current().require(needs);
  }

 private:
  EngineSource& current() {
    if (!wantsBatch && !singles) { singles = makeSingles(); }
    return wantsBatch ? *batches : *singles;
  }

  tune::DeviceSetup setup;
  Modulus modulus;
  MakeEngines makeSingles;
  std::unique_ptr<EngineSource> singles, batches;
  bool wantsBatch = false;
};

}  // namespace

std::unique_ptr<EngineSource> withBatches(const tune::DeviceSetup& setup, Modulus modulus, MakeEngines singles) {
  return std::make_unique<BatchSource>(setup, modulus, std::move(singles));
}

}  // namespace gpuowl::machine
