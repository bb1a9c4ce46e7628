// The three kinds of failure. Each carries one line for the user; `app` turns the kind into an exit code.
#pragma once

#include <stdexcept>

namespace gpuowl::inline base {

// A flag, a line or a file's content that cannot be used.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The device, its driver or a kernel failed.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The file system refused an operation.
struct FileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace gpuowl::inline base
