#include "base/version.h"

std::string_view programVersion() { return GPUOWL_VERSION; }
