#include "run/supervisor.h"

#include "run/settings.h"

namespace gpuowl::run {

Supervisor* plainSupervisor() {
  static Supervisor supervisor;
  return &supervisor;
}

}  // namespace gpuowl::run
