// gpuowl: tests Mersenne numbers for primality on a GPU.
#include "app/commands.h"
#include "app/restart.h"
#include "base/os.h"
#include "base/stop.h"
#include "machine/machine.h"

using namespace gpuowl;

int main(int argc, char** argv) {
  os::openStandardStreams();
  const std::vector<std::string> arguments = os::arguments(argc, argv);
  if (machine::serveAsHelper(arguments)) { return 0; }
  machine::allowHelpers();
  stopOnSignals();
  return app::restartIfDue(arguments, static_cast<int>(app::runProgram(arguments)));
}
