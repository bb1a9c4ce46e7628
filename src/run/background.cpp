#include "run/background.h"

#include <utility>

#include "base/log.h"

namespace gpuowl::run {

constexpr std::size_t MAX_PENDING_JOBS = 3;

Background::Background()
    : thread([this, log = currentLog()](const std::stop_token& stop) {
        const LogScope scope(log);
        serve(stop);
      }) {}

void Background::post(std::function<void()> job) {
  waitUntilPending(MAX_PENDING_JOBS - 1);
  passOnFailure();
  const std::scoped_lock lock(mutex);
  pending.push_back(std::move(job));
  changed.notify_all();
}

void Background::finish() {
  wait();
  passOnFailure();
}

void Background::wait() { waitUntilPending(0); }

void Background::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex);
  while (changed.wait(lock, stop, [this] { return !pending.empty(); })) {
    std::function<void()> job = std::move(pending.front());
    lock.unlock();
    std::exception_ptr thrown;
    try {
      std::exchange(job, {})();  // all that it holds is gone before anyone learns that it is done
    } catch (...) { thrown = std::current_exception(); }
    lock.lock();
    if (!failure) { failure = thrown; }
    pending.pop_front();
    changed.notify_all();
  }
}

void Background::waitUntilPending(std::size_t count) {
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return pending.size() <= count; });
}

void Background::passOnFailure() {
  const std::scoped_lock lock(mutex);
  if (failure) { std::rethrow_exception(std::exchange(failure, {})); }
}

}  // namespace gpuowl::run
