#include "base/version.h"

namespace gpuowl::inline base {

std::string_view programVersion() { return GPUOWL_VERSION; }

}  // namespace gpuowl::inline base
