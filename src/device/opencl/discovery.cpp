// Finding the OpenCL devices, and what their drivers say of them.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/hash.h"
#include "base/os.h"
#include "device/opencl/cl.h"
#include "device/opencl/opencl.h"

// After the bindings, which set the version.
#include <CL/cl_ext.h>

namespace gpuowl::device::opencl {

namespace {

// An extension's query, which a driver may lack.
template <typename Value>
std::optional<Value> query(const cl::Device& device, cl_device_info what) {
  Value value{};
  if (clGetDeviceInfo(device(), what, sizeof value, &value, nullptr) != CL_SUCCESS) { return {}; }
  return value;
}

u32 number(const cl::Device& device, cl_device_info what) { return query<u32>(device, what).value_or(0); }

std::string pciAddress(const cl::Device& device) {
  if (const auto at = query<cl_device_pci_bus_info_khr>(device, CL_DEVICE_PCI_BUS_INFO_KHR)) {
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", at->pci_domain, at->pci_bus, at->pci_device, at->pci_function);
  }
  if (const auto at = query<std::array<u8, 24>>(device, CL_DEVICE_TOPOLOGY_AMD)) {
    return fmt::format("0000:{:02x}:{:02x}.{:x}", (*at)[21], (*at)[22], (*at)[23]);
  }
  return {};
}

void describeNvidia(const cl::Device& handle, Description& device) {
  device.architecture = fmt::format("sm_{}{}", number(handle, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
                                    number(handle, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  device.waveWidth = number(handle, CL_DEVICE_WARP_SIZE_NV);
  device.cacheBytes = 0;  // it reports the units' first-level caches
}

void describeAmd(const cl::Device& handle, Description& device) {
  if (device.name.starts_with("gfx")) {
    device.architecture = device.name.substr(0, device.name.find(':'));
    // It reports the limit for kernels that do not state the size of their work-groups, and ours do. The older
    // compiler, which gives chips names such as Ellesmere, holds to that limit.
    device.maxThreads = static_cast<u32>(handle.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
  }
  if (const auto board = query<std::array<char, 256>>(handle, CL_DEVICE_BOARD_NAME_AMD); board && (*board)[0] != 0) {
    device.name = fmt::format("{} ({})", board->data(), device.name);
  }
  device.waveWidth = number(handle, CL_DEVICE_WAVEFRONT_WIDTH_AMD);
  device.cacheBytes = 0;  // it reports one unit's first-level cache
}

// Intel's compute units are execution units, of which a subslice's share its local memory and run a work-group.
void describeIntel(const cl::Device& handle, Description& device) {
  const u32 perSubslice = number(handle, CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL);
  if (perSubslice == 0) { return; }
  device.units = std::max(1U, device.units / perSubslice);
  device.waveWidth = 16;
  device.threadsPerUnit = perSubslice * number(handle, CL_DEVICE_NUM_THREADS_PER_EU_INTEL) * device.waveWidth;
  device.registersPerUnit = device.threadsPerUnit * 64;  // a wave has 128 registers of 32 bytes
}

Description describe(const cl::Device& handle) {
  const std::string extensions = handle.getInfo<CL_DEVICE_EXTENSIONS>();
  const auto has = [&](const char* extension) { return extensions.find(extension) != std::string::npos; };
  Description device;
  device.name = handle.getInfo<CL_DEVICE_NAME>();
  device.driver = handle.getInfo<CL_DRIVER_VERSION>();
  device.launcher = "OpenCL";
  if (const auto uuid = query<std::array<char, CL_UUID_SIZE_KHR>>(handle, CL_DEVICE_UUID_KHR)) {
    device.uid = toHex({uuid->data(), uuid->size()});
  }
  device.pci = pciAddress(handle);
  device.vendorId = handle.getInfo<CL_DEVICE_VENDOR_ID>();
  device.gpu = (handle.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
  device.hostMemory = !device.gpu || number(handle, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  device.fp64 = has("cl_khr_fp64");
  device.units = handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  device.maxThreads = static_cast<u32>(handle.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>());
  device.localBytes = static_cast<u32>(std::min<u64>(handle.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(), 256 << 10));
  device.cacheBytes = handle.getInfo<CL_DEVICE_GLOBAL_MEM_CACHE_SIZE>();
  device.memoryBytes = handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  device.maxBufferBytes = handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  if (has("cl_nv_compiler_options")) { describeNvidia(handle, device); }
  if (has("cl_amd_device_attribute_query")) { describeAmd(handle, device); }
  if (has("cl_intel_device_attribute_query") && device.gpu) { describeIntel(handle, device); }
  return device;
}

std::vector<cl::Platform> findPlatforms() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error&) {
    // The loader knows of none.
  }
  // Whoever sets this variable has chosen the drivers, if it names any.
  if (std::getenv("OCL_ICD_VENDORS") != nullptr && !platforms.empty()) { return platforms; }
  // Containers have NVIDIA's library but not the file that tells the loader of it. The loader's functions work on any
  // platform, as they only follow its table.
  for (cl_platform_id nvidia : platformsOf("libnvidia-opencl.so.1")) {
    if (std::ranges::none_of(platforms, [&](const cl::Platform& listed) { return listed() == nvidia; })) {
      platforms.emplace_back(nvidia);
    }
  }
  return platforms;
}

// These drive the cards of several vendors, and more slowly than a vendor's own driver.
bool isGeneric(const cl::Platform& platform) {
  constexpr std::array NAMES{"OpenCLOn12", "rusticl", "Clover", "clvk", "Portable Computing Language"};
  return std::ranges::count(NAMES, platform.getInfo<CL_PLATFORM_NAME>()) != 0;
}

}  // namespace

std::vector<cl_platform_id> platformsOf(const std::string& library) {
  using Lookup = void*(CL_API_CALL*)(const char*);
  const auto lookup = reinterpret_cast<Lookup>(os::librarySymbol(library, "clGetExtensionFunctionAddress"));
  if (lookup == nullptr) { return {}; }
  const auto list = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(lookup("clIcdGetPlatformIDsKHR"));
  cl_uint count = 0;
  if (list == nullptr || list(0, nullptr, &count) != CL_SUCCESS || count == 0) { return {}; }
  std::vector<cl_platform_id> platforms(count);
  if (list(count, platforms.data(), nullptr) != CL_SUCCESS) { return {}; }
  return platforms;
}

std::deque<Device> findDevices() {
  std::deque<Device> gpus, others;
  const std::vector<cl::Platform> platforms = findPlatforms();
  for (u32 number = 0; number < platforms.size(); ++number) {
    const cl::Platform& platform = platforms[number];
    try {
      std::vector<cl::Device> handles;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
      for (const cl::Device& handle : handles) {
        Description description = describe(handle);
        description.platform = number;
        description.genericDriver = isGeneric(platform);
        (description.gpu ? gpus : others).emplace_back(description, [=] { return connect(handle, description); });
      }
    } catch (const cl::Error&) {
      // A driver whose card is gone must not hide the others.
    }
  }
  for (const Device& other : others) { gpus.push_back(other); }
  return gpus;
}

}  // namespace gpuowl::device::opencl
