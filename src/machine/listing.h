// The devices that the user can choose from.
#pragma once

#include <string>
#include <vector>

#include "device/device.h"

namespace gpuowl::machine {

struct DeviceListing {
  std::string name;
  std::string description;  // one line for -h: name, memory, driver
  std::string uid;          // empty when the driver gives none
  std::string pci;          // "0000:3b:00.0", or empty
  bool gpu = false;
  bool integrated = false;  // a GPU that has no memory of its own
  bool repeated = false;    // another entry is the same card with a better driver
  std::string amdId{};      // the unique_id of Linux's amdgpu, which is PRPLL's -uid
  std::string place{};      // "1:0" for the first GPU of the second OpenCL platform; empty for other devices
};

// GPUs first. Empty with no OpenCL driver.
std::vector<DeviceListing> deviceListings(const std::deque<device::Device>& devices = device::devices(),
                                          const std::filesystem::path& pciDevices = "/sys/bus/pci/devices");

// The one to use when the user names none: the first GPU with memory of its own, or else the first GPU, or else 0.
std::size_t defaultDevice(const std::vector<DeviceListing>& listings);

// What to do when no driver lists a GPU.
std::string_view driverAdvice(device::GpuSign sign = device::gpuSign());

}  // namespace gpuowl::machine
