#include "app/join.h"

#include <algorithm>
#include <cmath>

#include "app/values.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/known_answer.h"
#include "engine/powers.h"
#include "formats/ini_file.h"
#include "formats/progress_line.h"
#include "formats/text_edit.h"
#include "machine/machine.h"
#include "primality/proof_points.h"
#include "run/recovery.h"

namespace gpuowl::app {

namespace {

// AutoPrimeNet's mode for PRPLL fetches no factoring, and only that for PrMers fetches ECM and cofactors.
constexpr std::string_view NUMBERED_MODE = "prpll";  // it has a work file for each worker, and fetches Certs
constexpr std::array OFFERS{Offer{"prp", "first-time PRP tests", NUMBERED_MODE, 150, 155'000'023, 1, true, 30},
                            Offer{"double-check", "double-checks by PRP", NUMBERED_MODE, 155, 86'000'011, 1, true, 60},
                            Offer{"pm1", "P-1 factoring", "gpuowl", 4, 155'000'023, 0.03, false, 30},
                            Offer{"cofactor", "PRP tests of cofactors", "prmers", 160},
                            Offer{"ecm", "ECM on numbers with no known factor", "prmers", 5},
                            Offer{"ecm-cofactor", "ECM on cofactors", "prmers", 8}};

// On Windows AutoPrimeNet watches the folder through a buffer of 1 KB, which the end of a test can overflow. It then
// misses the result, or all later ones too. So there it looks for them once an hour instead.
#ifdef _WIN32
constexpr bool CLIENT_MAY_WATCH = false;
#else
constexpr bool CLIENT_MAY_WATCH = true;
#endif

constexpr int LEAST_PROOF_POWER = 7;  // below it, certifying a proof costs others over 1% of the test
constexpr u64 LEAST_DISK_BYTES = 200'000'000;
constexpr u64 EXPONENT_ON_A_CPU = 110'503;
constexpr double SECONDS_PER_DAY = 86'400;

struct Speed {
  u64 exponent;  // at which it was timed
  double secondsPerSquaring;
  u64 largest;  // exponent that is known to fit

  // A squaring's time grows as p log p.
  [[nodiscard]] double seconds(u64 p, double squarings) const {
    const auto work = [](u64 bits) { return static_cast<double>(bits) * std::log(static_cast<double>(bits)); };
    return p > largest ? INFINITY : squarings * secondsPerSquaring * work(p) / work(exponent);
  }
};

double secondsPerSquaring(machine::Machine& machine, u64 exponent, const run::RunSettings& settings) {
  constexpr u64 SQUARINGS_TO_FILL = 40;  // after which 3 has grown into every word
  constexpr double LONG_ENOUGH_SECONDS = 0.3;
  const FullSpeed timed;
  const std::unique_ptr<EngineSource> source =
      machine.engines({exponent}, exponent == EXPONENT_ON_A_CPU ? 0 : exponent);
  run::Recovery recovery(*source, {exponent}, settings);
  double seconds = 0;
  recovery.persist([&](Engine& engine) {
    Reg x = constant(engine, 3);
    squareRepeatedly(engine, x, SQUARINGS_TO_FILL);
    for (u64 count = 16; seconds == 0; count *= 2) {
      engine.res64(x);
      const Stopwatch clock;
      squareRepeatedly(engine, x, count);
      engine.res64(x);
      if (clock.seconds() >= LONG_ENOUGH_SECONDS) { seconds = clock.seconds() / static_cast<double>(count); }
    }
    return recovery.inspect(givesKnownAnswer(engine, Depth::full));
  });
  return seconds;
}

// At the size of the best work that fits. A CPU would take too long over that.
Speed checkCard(const machine::EngineOptions& engine, const run::RunSettings& settings) {
  machine::Machine machine(engine);
  if (!machine.isGpu()) {
    return {EXPONENT_ON_A_CPU, secondsPerSquaring(machine, EXPONENT_ON_A_CPU, settings), UINT64_MAX};
  }
  const auto speedAt = [&](u64 p) { return Speed{p, secondsPerSquaring(machine, p, settings), p}; };
  try {
    return speedAt(OFFERS[0].exponent);
  } catch (const TooLarge&) { return speedAt(OFFERS[1].exponent); }
}

u64 checkDisk(const Options& options, std::size_t workers) {
  const std::filesystem::path& place = options.run.tmpDir.empty() ? options.folder() : options.run.tmpDir;
  if (const u64 bytes = freeBytes(options.folder()); bytes < LEAST_DISK_BYTES * workers) {
    throw FileError(fmt::format("{}: only {} is free, and savefiles need {}", pathText(canonical(options.folder())),
                                bytesText(bytes), bytesText(LEAST_DISK_BYTES * workers)));
  }
  return freeBytes(place) / workers;
}

double daysFor(const Offer& offer, const Ability& ability) {
  if (offer.exponent == 0) { return INFINITY; }
  return ability.days(offer.exponent, offer.squaringsPerBit * static_cast<double>(offer.exponent));
}

void sayOutlook(const Offer& offer, const Ability& ability, const run::RunSettings& settings) {
  const double days = daysFor(offer, ability);
  if (!std::isfinite(days)) { return; }
  say("{}: at exponent {}M one takes about {}", offer.name, offer.exponent / 1'000'000,
      formatDuration(SECONDS_PER_DAY * days));
  if (!offer.makesProof) { return; }
  const u64 needed =
      primality::proofDiskBytes({offer.exponent}, primality::wantedProofPower(settings, {offer.exponent}));
  say("its proof needs {} of disk, and {} is free{}", bytesText(needed), bytesText(ability.diskBytes),
      needed > ability.diskBytes ? ", so it will be a smaller one" : "");
}

// AutoPrimeNet keeps its flags in prime.ini, where the user may have changed them since.
std::vector<std::string> clientFlags(const Options& options, const Offer& offer, std::size_t workers) {
  std::vector<std::string> flags{"-u", options.joinUser, "--no-color"};
  auto kept = readIniFile(options.folder() / "prime.ini");
  if (!CLIENT_MAY_WATCH && !kept.contains("watch")) { flags.emplace_back("--no-watch"); }
  const bool hasChosen = kept.contains("workpreference");
  const auto isOn = [&](std::string_view mode) { return lowerCase(kept[std::string(mode)].text) == "true"; };
  const bool keepsChoice = hasChosen && options.offer == nullptr;
  if (hasChosen && !keepsChoice && !isOn(offer.mode)) {
    throw InputError(
        fmt::format("-work {} needs AutoPrimeNet's --{}, and prime.ini has another mode; join in a new folder",
                    offer.key, offer.mode));
  }
  const std::string preference = keepsChoice ? kept["workpreference"].text : std::to_string(offer.preference);
  if (keepsChoice) {
    say("the kind of work stays as prime.ini has it, WorkPreference = {}", preference);
  } else {
    say("joining for {}", offer.name);
  }
  if (!hasChosen) { flags.insert(flags.end(), {fmt::format("--{}", offer.mode), "--no-version-check"}); }
  if (!hasChosen && offer.mode == NUMBERED_MODE) { flags.emplace_back("--cert-work"); }
  const bool isNumbered = hasChosen ? isOn(NUMBERED_MODE) : offer.mode == NUMBERED_MODE;
  const std::string count = std::to_string(workers);
  const bool countChanges = isNumbered && kept["numworkers"].text != count;
  if (!keepsChoice || countChanges) { flags.insert(flags.end(), {"-T", preference}); }
  if (countChanges) { flags.insert(flags.end(), {"--num-workers", count}); }
  if (!isNumbered && workers > 1) { flags.insert(flags.end(), {"--num-cache", count}); }
  return flags;
}

// With the flags that choose the cards, so that a bare `gpuowl` does the same again.
void remember(const Options& options) {
  constexpr std::array DEVICE_FLAGS{"-device", "-uid", "-pci"};  // by DeviceKey
  std::string line = "-join " + options.joinUser;
  if (!options.devices.empty()) {
    line += fmt::format(" {} {}", DEVICE_FLAGS.at(static_cast<std::size_t>(options.deviceKey)), options.devices);
  }
  if (options.engine.workersOnDevice > 1) { line += fmt::format(" -workers {}", options.engine.workersOnDevice); }
  line += JOIN_MARK;
  editTextFile(within(options.folder(), "config.txt"), 1 << 20, [&](TextFile& config) {
    config.eraseIf([&](std::size_t i) { return config[i].ends_with(JOIN_MARK); });
    config.append(line);
  });
}

}  // namespace

const Offer& offerNamed(std::string_view key) {
  std::vector<std::string_view> keys;
  for (const Offer& offer : OFFERS) { keys.push_back(offer.key); }
  return OFFERS.at(choice(key, keys));
}

const Offer& bestOffer(const Ability& ability) {
  const auto days = [&](const Offer& offer) { return daysFor(offer, ability); };
  const auto* best = std::ranges::find_if(OFFERS, [&](const Offer& offer) {
    return days(offer) <= offer.mostDays &&
           (!offer.makesProof || primality::proofDiskBytes({offer.exponent}, LEAST_PROOF_POWER) <= ability.diskBytes);
  });
  return best != OFFERS.end() ? *best : *std::ranges::min_element(OFFERS, {}, days);
}

void join(const Options& options, const std::vector<machine::EngineOptions>& workers, control::Controller& controller) {
  const control::CommandLine client = control::findAutoPrimeNet(options.folder());
  const u64 diskBytes = checkDisk(options, workers.size());
  std::vector<Speed> speeds;
  for (std::size_t i = 0; i < workers.size(); ++i) {
    if (i > 0 && workers[i].device == workers[i - 1].device) { continue; }
    control::Governor& governor = controller.governor(i);
    const MonitorScope monitored(governor);
    run::RunSettings settings = options.run;
    settings.supervisor = &governor;
    speeds.push_back(checkCard(workers[i], settings));
    say("{} gives the known answer", governor.state().device);
  }
  // All workers get one kind of work, which the slowest must finish.
  const auto days = [&](u64 exponent, double squarings) {
    double seconds = 0;
    for (const Speed& speed : speeds) { seconds = std::max(seconds, speed.seconds(exponent, squarings)); }
    const double share = options.control.share * options.control.hours.shareOfDay() / options.engine.workersOnDevice;
    return seconds / share / SECONDS_PER_DAY;
  };
  const Ability ability{days, diskBytes};
  const Offer& offer = options.offer != nullptr ? *options.offer : bestOffer(ability);
  const std::vector<std::string> flags = clientFlags(options, offer, workers.size());
  if (&offer != OFFERS.data() && options.offer == nullptr) { sayOutlook(OFFERS[0], ability, options.run); }
  sayOutlook(offer, ability, options.run);
  if (options.joinIsTyped) { remember(options); }
  controller.keepClient(client, flags);
}

}  // namespace gpuowl::app
