// Cards that are not at hand, as their drivers would describe them and Linux would show them.

#include "app/devices.h"
#include "base/sandbox.h"
#include "control/sensors.h"
#include "device/idle_device.h"
#include "device/test_device.h"
#include "gpu/gpu.h"

namespace gpuowl::device {

namespace {

using Numbers = std::vector<size_t>;

class Listing : public Sandbox {
 protected:
  enum Driver { own, generic };

  Device& add(u32 platform, Driver driver, u32 vendor, const char* pci) {
    Description card;
    card.gpu = true;
    card.platform = platform;
    card.genericDriver = driver == generic;
    card.vendorId = vendor;
    card.pci = pci;
    return cards.emplace_back(card, nullptr);
  }

  Numbers chosenBy(const std::vector<std::string>& flags) {
    Numbers numbers;
    for (const auto& worker : app::workerEngines(app::readOptions(flags), machine::deviceListings(cards, root))) {
      numbers.push_back(worker.device.value_or(0));
    }
    return numbers;
  }

  std::deque<Device> cards;
};

TEST_F(Listing, LeavesOutWhatOpenClOn12ListsAgain) {
  add(1, generic, NVIDIA_ID, "");
  add(1, generic, AMD_ID, "");  // which has no other driver
  add(2, own, NVIDIA_ID, "0000:01:00.0");
  EXPECT_EQ(chosenBy({"-device", "all"}), Numbers({1, 2}));
  EXPECT_EQ(chosenBy({"-device", "0"}), Numbers{0});
}

TEST_F(Listing, PrefersRocmToMesaCardByCard) {
  add(1, generic, AMD_ID, "0000:03:00.0");
  add(1, generic, AMD_ID, "0000:04:00.0");
  add(2, own, AMD_ID, "0000:03:00.0");
  add(3, own, AMD_ID, "0000:03:00.0");  // a second version of ROCm
  EXPECT_EQ(chosenBy({"-device", "all"}), Numbers({1, 2}));
  EXPECT_EQ(chosenBy({"-pci", "03:00.0"}), Numbers{2});
  EXPECT_NE(machine::deviceListings(cards, root)[0].description.find("listed twice"), std::string::npos);
}

TEST_F(Listing, KeepsThePartsOfOneCard) {
  add(1, own, NVIDIA_ID, "0000:01:00.0");
  add(1, own, NVIDIA_ID, "0000:01:00.0");
  EXPECT_EQ(chosenBy({"-device", "all"}), Numbers({0, 1}));
}

TEST_F(Listing, TakesALaptopsOwnCardBeforeItsIntegratedGpu) {
  add(1, own, INTEL_ID, "0000:00:02.0").hostMemory = true;
  add(2, generic, NVIDIA_ID, "");
  add(3, own, NVIDIA_ID, "0000:01:00.0");
  add(3, own, NVIDIA_ID, "0000:02:00.0");
  EXPECT_EQ(chosenBy({}), Numbers{2});
  EXPECT_EQ(chosenBy({"-device", "0"}), Numbers{0});
}

TEST_F(Listing, CountsGpusWithinEachPlatformAsPrpllDoes) {
  add(0, own, INTEL_ID, "0000:00:02.0");
  add(2, own, NVIDIA_ID, "0000:01:00.0");
  add(2, own, NVIDIA_ID, "0000:02:00.0");
  add(1, generic, 0, "").gpu = false;
  EXPECT_EQ(chosenBy({"-device", "2:1,0:0"}), Numbers({2, 0}));
  for (const char* none : {"0:1", "1:0", "3:0", ":", "2:"}) {
    EXPECT_THROW(chosenBy({"-device", none}), InputError) << none;
  }
}

TEST_F(Listing, KnowsARadeonByAmdgpusUniqueIdToo) {
  add(1, own, AMD_ID, "0000:03:00.0");
  add(1, own, AMD_ID, "0000:04:00.0").uid = "ab12";
  put("0000:04:00.0/unique_id", "3044212172dc768c\n");
  EXPECT_EQ(chosenBy({"-uid", "3044212172DC768C"}), Numbers{1});
  EXPECT_EQ(chosenBy({"-uid", "ab12"}), Numbers{1});
}

// A card on which FP32's kernel takes 75 us, and where another program adds 1.3 ms to each launch that `delays` picks.
struct BusyCard : IdleContext {
  using Delays = std::function<bool(const std::string& kernel, int launch)>;

  struct Timed : IdleMarker {
    [[nodiscard]] double micros() const override { return time; }
    double time = 0;
  };
  struct BusyStream : IdleStream {
    explicit BusyStream(BusyCard& owner) : IdleStream(owner.launches), card(owner) {}
    Event launch(Kernel& kernel, u64 /*groups*/, std::span<const Argument> /*arguments*/) override {
      const auto marker = std::make_shared<Timed>();
      marker->time = kernel.name == "spin64" ? 75 * card.fp64Ratio : 75;
      if (card.delays(kernel.name, launches[kernel.name]++)) { marker->time += 1300; }
      return marker;
    }
    BusyCard& card;
  };
  std::unique_ptr<Stream> stream(bool /*timed*/) override { return std::make_unique<BusyStream>(*this); }

  double fp64Ratio = 0;
  Delays delays;
};

double slownessOf(const char* architecture, double fp64Ratio, const BusyCard::Delays& delays) {
  const auto context = std::make_shared<BusyCard>();
  context->fp64Ratio = fp64Ratio;
  context->delays = delays;
  Description description;
  description.architecture = architecture;
  const Device card(description, [&] { return context; });
  return gpu::fp64Slowness({&card}, gpu::reportedHardware(card));
}

TEST(Fp64Verdict, RestsOnEachKernelsUndisturbedLaunches) {
  for (int spared = 0; spared < 9; ++spared) {
    const auto allButOneOf = [=](const char* name) {
      return [=](const std::string& kernel, int launch) { return kernel == name && launch != spared; };
    };
    EXPECT_NEAR(slownessOf("", 64, allButOneOf("spin32")), 25.3, 0.1);
    EXPECT_NEAR(slownessOf("sm_90", 64, allButOneOf("spin32")), 25.3, 0.1) << "an H20";
    EXPECT_EQ(slownessOf("sm_90", 2, allButOneOf("spin64")), 1);
    EXPECT_EQ(slownessOf("sm_60", 2, allButOneOf("spin64")), 1) << "a P100 is not its nearest family";
  }
}

TEST(Fp64Verdict, IsSlowForAGeForceHoweverBusyItIs) {
  for (const char* architecture : {"sm_61", "sm_75", "sm_86", "sm_89", "sm_120"}) {
    EXPECT_GE(slownessOf(architecture, 64, [](const std::string& kernel, int) { return kernel == "spin32"; }), 13);
  }
}

using Hwmon = Sandbox;

TEST_F(Hwmon, ReadsACardThatBeginsAtTheSecondSensorAndCountsEnergy) {
  const auto readingAt = [&](int millis, const char* microjoules) {
    put("0000:ff:1f.7/hwmon/hwmon2/energy1_input", microjoules);
    const control::SensorClock::time_point now{std::chrono::milliseconds(millis)};
    return control::readingText(control::readSensors("0000:ff:1f.7", root, now));
  };
  put("0000:ff:1f.7/hwmon/hwmon2/temp2_input", "58000\n");
  put("0000:ff:1f.7/hwmon/hwmon2/temp3_input", "70000\n");  // the memory's
  EXPECT_EQ(readingAt(0, "9000000000"), "58 C");
  EXPECT_EQ(readingAt(500, "9095000000"), "58 C, 190 W");
  EXPECT_EQ(readingAt(1000, "4000"), "58 C") << "the counter began again";
}

using OwnLoader = Sandbox;

TEST_F(OwnLoader, RunsKernelsOnTheDriversThatFilesOrVariablesName) {
  const std::string pocl = readFile("/etc/OpenCL/vendors/pocl.icd", 4096).value_or("");
  if (pocl.empty() || testDevice().gpu) { GTEST_SKIP() << "it needs PoCL, and no GPU"; }
  const auto output = [&](const std::string& variables, const std::string& flags) {
    std::ignore = std::system(fmt::format("{} '{}' {} >out 2>&1", variables, GPUOWL_WITH_OWN_LOADER, flags).c_str());
    return get("out");
  };
  const auto listed = [&](const std::string& variables) {
    const std::string help = output(variables, "-h");
    return help.find("\n  1: ") != std::string::npos ? 2 : help.find("\n  0: ") != std::string::npos ? 1 : 0;
  };
  put("vendors/broken.icd", "libnone.so\n");
  put("vendors/empty.icd", "");
  EXPECT_EQ(listed("OCL_ICD_VENDORS=$PWD/vendors"), 0);
  EXPECT_EQ(listed("OCL_ICD_VENDORS=$PWD/out"), 0) << "no folder";
  EXPECT_EQ(listed("OCL_ICD_VENDORS=$PWD/vendors OCL_ICD_FILENAMES=libnone.so:" + pocl.substr(0, pocl.find('\n'))), 1);
  put("vendors/one.icd", pocl);
  put("vendors/same.icd", pocl);
  EXPECT_EQ(listed("OCL_ICD_VENDORS=$PWD/vendors"), 1);
  EXPECT_EQ(listed("OCL_ICD_VENDORS=pocl.icd"), 1);
  // The residue is that of 3 squared 100 times.
  const std::string run = output("", fmt::format("-nocache -fft {} -prp 9689 -residue 100", FLOAT_PLAN));
  EXPECT_NE(run.find("beb143580a3f45f9"), std::string::npos) << run;
}

}  // namespace

}  // namespace gpuowl::device
