#include "device/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "base/hash.h"
#include "device/opencl/cl.h"

namespace gpuowl::device {

struct Device::Handles {
  cl::Device device;
  cl::Context context;
  std::once_flag contextMade;
};

namespace {

// Queries of extensions, which a driver may lack.
constexpr cl_device_info UUID_KHR = 0x106A, PCI_BUS_INFO_KHR = 0x410F, TOPOLOGY_AMD = 0x4037, BOARD_NAME_AMD = 0x4038;

template <typename T>
bool query(const cl::Device& device, cl_device_info what, T& value) {
  return clGetDeviceInfo(device(), what, sizeof value, &value, nullptr) == CL_SUCCESS;
}

std::string pciAddress(const cl::Device& device) {
  if (std::array<u32, 4> at{}; query(device, PCI_BUS_INFO_KHR, at)) {
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", at[0], at[1], at[2], at[3]);
  }
  if (std::array<u8, 24> at{}; query(device, TOPOLOGY_AMD, at)) {
    return fmt::format("0000:{:02x}:{:02x}.{:x}", at[21], at[22], at[23]);
  }
  return {};
}

Device describe(const cl::Device& handle) {
  Device device;
  device.name = handle.getInfo<CL_DEVICE_NAME>();
  if (std::array<char, 256> board{}; query(handle, BOARD_NAME_AMD, board) && board[0] != 0) {
    device.name = fmt::format("{} ({})", board.data(), device.name);
  }
  device.driver = handle.getInfo<CL_DRIVER_VERSION>();
  if (std::array<char, 16> uuid{}; query(handle, UUID_KHR, uuid)) { device.uid = toHex({uuid.data(), uuid.size()}); }
  device.pci = pciAddress(handle);
  const std::string extensions = handle.getInfo<CL_DEVICE_EXTENSIONS>();
  device.gpu = (handle.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
  device.nvidia = extensions.find("cl_nv_compiler_options") != std::string::npos;
  device.fp64 = extensions.find("cl_khr_fp64") != std::string::npos;
  device.units = handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  device.maxThreads = static_cast<u32>(handle.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>());
  device.localBytes = handle.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  device.memoryBytes = handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  device.maxBufferBytes = handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  device.handles = std::make_shared<Device::Handles>();
  device.handles->device = handle;
  return device;
}

std::vector<Device> findDevices() {
  std::vector<Device> found;
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error&) { return found; }
  for (const cl::Platform& platform : platforms) {
    try {
      std::vector<cl::Device> handles;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
      for (const cl::Device& handle : handles) { found.push_back(describe(handle)); }
    } catch (const cl::Error&) {
      // A driver whose card is gone must not hide the others.
    }
  }
  std::stable_partition(found.begin(), found.end(), [](const Device& device) { return device.gpu; });
  return found;
}

}  // namespace

DeviceError deviceError(const cl::Error& error) {
  const bool memory = error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY;
  return DeviceError(
      fmt::format("{} failed with OpenCL error {}{}", error.what(), error.err(), memory ? " (out of memory)" : ""));
}

const cl::Device& Device::handle() const { return handles->device; }

const cl::Context& Device::context() const {
  std::call_once(handles->contextMade, [&] { handles->context = cl::Context(handles->device); });
  return handles->context;
}

const std::vector<Device>& devices() {
  // Never destroyed: at exit the drivers may have gone first.
  static const auto* const all = new std::vector<Device>(findDevices());
  return *all;
}

}  // namespace gpuowl::device
