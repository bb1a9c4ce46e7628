// gpuowl: tests Mersenne numbers for primality on a GPU.
#include "app/commands.h"
#include "base/os.h"
#include "base/stop.h"

int main(int argc, char** argv) {
  stopOnSignals();
  return static_cast<int>(runProgram(os::arguments(argc, argv)));
}
