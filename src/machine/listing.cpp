#include "machine/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>

namespace gpuowl::machine {

namespace {

// Whether `better` is the same card as `card` under a driver that comes first: a vendor's own before a generic one, one
// that gives an address before one that does not, and else the first listed. With no address, a generic driver's card
// counts as that of any other driver for its vendor. One driver may list several parts of a card, as under MIG.
bool supersedes(const device::Description& better, const device::Description& card) {
  const auto rank = [](const device::Description& one) {
    return std::tuple(one.genericDriver, one.pci.empty(), one.platform);
  };
  if (!better.gpu || !card.gpu || better.platform == card.platform || rank(card) < rank(better)) { return false; }
  if (!better.pci.empty() && !card.pci.empty()) { return better.pci == card.pci; }
  return card.genericDriver && better.vendorId == card.vendorId;
}

}  // namespace

std::vector<DeviceListing> deviceListings(const std::deque<device::Device>& devices,
                                          const std::filesystem::path& pciDevices) {
  std::vector<DeviceListing> listings;
  std::map<u32, int> gpusByPlatform;
  for (const device::Device& device : devices) {
    const bool integrated = device.gpu && device.hostMemory;
    const bool repeated = std::ranges::any_of(devices, [&](const auto& other) { return supersedes(other, device); });
    const char* const kind = repeated     ? "a GPU listed twice"
                             : integrated ? "integrated GPU"
                             : device.gpu ? "GPU"
                                          : "no GPU";
    std::string amdId;
    if (!device.pci.empty()) { std::ifstream(pciDevices / device.pci / "unique_id") >> amdId; }
    const std::string place =
        device.gpu ? fmt::format("{}:{}", device.platform, gpusByPlatform[device.platform]++) : "";
    listings.push_back(
        {device.name,
         fmt::format("{}, {} MB, {}, driver {}", device.name, device.memoryBytes >> 20, kind, device.driver),
         device.uid, device.pci, device.gpu, integrated, repeated, amdId, place});
  }
  return listings;
}

std::size_t defaultDevice(const std::vector<DeviceListing>& listings) {
  const auto drawbacks = [](const DeviceListing& one) { return std::tuple(!one.gpu, one.repeated, one.integrated); };
  return std::ranges::min_element(listings, {}, drawbacks) - listings.begin();
}

std::string_view driverAdvice(device::GpuSign sign) {
  if (sign == device::GpuSign::windowsCard) {
    return "Under WSL the card is Windows', and NVIDIA gives Linux no OpenCL for it. Install no driver here: run "
           "gpuowl.exe";
  }
  return "Install the driver: for NVIDIA its own (Debian: nvidia-opencl-icd), for AMD ROCm's OpenCL (Debian: "
         "rocm-opencl-icd) or Adrenalin, for Intel its compute runtime";
}

}  // namespace gpuowl::machine
