#include "trial/sweep.h"

#include <algorithm>
#include <cmath>

#include "base/bigint.h"
#include "trial/audit.h"

namespace gpuowl::trial {

namespace {

constexpr double BATCH_SECONDS = 0.04;
constexpr double WATCH_SECONDS = 2;  // between two exact counts of a segment's survivors

}  // namespace

Sweep::Sweep(std::vector<std::unique_ptr<Searcher>> parts, u32 firstClass, run::Supervisor& overseer)
    : searchers(std::move(parts)),
      classes(classesOf(searchers.front()->method.range.exponent)),
      supervisor(overseer),
      next{.classNumber = firstClass},
      idleBefore(overseer.idleSeconds()) {
  enterPart();
}

// Goes on to the first part, from `next` on, that has candidates.
void Sweep::enterPart() {
  for (; next.classNumber < classes.size(); ++next.classNumber, next.part = 0) {
    for (; next.part < searchers.size(); ++next.part) {
      next.rest = candidatesOf(searchers[next.part]->method.range, classes[next.classNumber]);
      if (next.rest.count > 0) { return; }
    }
  }
}

double Sweep::speed() const {
  return searched / std::max(clock.seconds() - (supervisor.idleSeconds() - idleBefore), 1e-6);
}

// Its work-groups fill the device a whole number of times.
u32 Sweep::batchSize(const Searcher& searcher) const {
  const Method& method = searcher.method;
  const double wanted = speed() * (TimeSlice::isThrottled() ? TimeSlice::SECONDS : BATCH_SECONDS) / method.segmentBits;
  const double fillings = std::max(std::floor(wanted / method.groupsAtOnce), 1.0);
  const double segments = std::min<double>(fillings * method.groupsAtOnce, searcher.maxSegments());
  const u32 size = static_cast<u32>(segments) * method.segmentBits;
  return next.rest.count < size ? static_cast<u32>(low64(next.rest.count)) : size;
}

void Sweep::launch() {
  Searcher& searcher = *searchers[next.part];
  const Batch batch = batchOf(searcher, next.rest.first, batchSize(searcher));
  Batch launched = batch;
  if (next.classNumber == spoiled) { launched.first += 8; }
  flights.push_back({next.classNumber, &searcher, batch, searcher.start(launched)});

  next.rest = {searcher.candidate(batch, batch.count), next.rest.count - batch.count};
  if (next.rest.count == 0) {
    ++next.part;
    enterPart();
  }
}

std::optional<std::vector<mpz_class>> Sweep::advance() {
  Findings report;
  timeSlice.work(
      [&] {
        const u32 ahead =
            TimeSlice::isThrottled() ? 1 : BATCHES_IN_FLIGHT;  // a throttled device must be idle in a rest
        while (flights.size() < ahead && next.classNumber < classes.size()) { launch(); }
        report = flights.front().report();
      },
      DeviceCall::ON_HOST);
  timeSlice.end();
  const Flight flight = std::move(flights.front());
  flights.pop_front();
  searched += flight.batch.count;

  std::optional<u64> watched;
  if (audits++ < searchers.size() || sinceWatch.seconds() >= WATCH_SECONDS) {
    watched = audits;
    sinceWatch = {};
  }
  return audit(*flight.searcher, flight.batch, std::move(report), watched);
}

}  // namespace gpuowl::trial
