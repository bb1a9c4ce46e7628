#include "work/claims.h"

namespace gpuowl::work {

Claim::~Claim() {
  if (claims != nullptr) { claims->release(exponent); }
}

std::optional<Claim> Claims::take(u64 exponent, const std::string& workLine) {
  const std::scoped_lock lock(mutex);
  if (!workLines.emplace(exponent, workLine).second) { return {}; }
  publish();
  return Claim(*this, exponent);
}

bool Claims::isHeld(u64 exponent) {
  const std::scoped_lock lock(mutex);
  return workLines.contains(exponent);
}

void Claims::release(u64 exponent) {
  const std::scoped_lock lock(mutex);
  workLines.erase(exponent);
  publish();
}

void Claims::publish() const {
  std::string lines;
  for (const auto& [exponent, line] : workLines) { lines += line + '\n'; }
  if (folder != nullptr) { folder->showLinesInHand(lines); }
}

}  // namespace gpuowl::work
