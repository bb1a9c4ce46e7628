// The OpenCL loader of the Linux release, which must run where only a GPU's driver is installed.
//
// It follows the extension cl_khr_icd. A file in /etc/OpenCL/vendors names each driver's library, and every object that
// a driver makes begins with a pointer to that driver's table of functions. Only the functions that we call are here.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/text.h"
#include "device/opencl/cl.h"

// After the bindings, which set the version.
#include <CL/cl_icd.h>

namespace {

using namespace gpuowl;
namespace fs = std::filesystem;

// OCL_ICD_FILENAMES lists further libraries. OCL_ICD_VENDORS names another folder, or one file in the usual one.
std::vector<std::string> driverLibraries() {
  const auto variable = [](const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; };
  std::vector<std::string> libraries;
  for (const std::string_view name : split(variable("OCL_ICD_FILENAMES"), ':')) { libraries.emplace_back(name); }
  const auto vendors = fs::path("/etc/OpenCL/vendors") / variable("OCL_ICD_VENDORS");
  std::error_code unreadable;
  std::set<fs::path> files{vendors};
  files.insert(fs::directory_iterator(vendors, unreadable), fs::directory_iterator());
  for (const fs::path& file : files) {
    if (std::string line; file.extension() == ".icd" && std::getline(std::ifstream(file), line)) {
      libraries.emplace_back(trimmed(line));
    }
  }
  std::erase(libraries, "");
  return libraries;
}

std::vector<cl_platform_id> allPlatforms() {
  std::vector<cl_platform_id> all;
  for (const std::string& library : driverLibraries()) {
    for (cl_platform_id platform : device::opencl::platformsOf(library)) {
      if (std::ranges::count(all, platform) == 0) { all.push_back(platform); }
    }
  }
  return all;
}

const cl_icd_dispatch& tableOf(const void* object, auto... /*others*/) {
  return **static_cast<const cl_icd_dispatch* const*>(object);
}
// The first argument of clCreateContext is no object.
const cl_icd_dispatch& tableOf(const cl_context_properties* /*properties*/, cl_uint /*count*/,
                               const cl_device_id* devices, auto... /*others*/) {
  return tableOf(devices[0]);
}

template <auto ENTRY, typename Result, typename... Parameters>
auto forwarder(Result (* /*like*/)(Parameters...)) -> Result (*)(Parameters...) {
  return [](Parameters... arguments) { return (tableOf(arguments...).*ENTRY)(arguments...); };
}

}  // namespace

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id* platforms, cl_uint* num_platforms) {
  static const std::vector<cl_platform_id> all = allPlatforms();
  if (platforms != nullptr) { std::copy_n(all.begin(), std::min<size_t>(num_entries, all.size()), platforms); }
  if (num_platforms != nullptr) { *num_platforms = static_cast<cl_uint>(all.size()); }
  return all.empty() ? CL_PLATFORM_NOT_FOUND_KHR : CL_SUCCESS;
}

// An indirect function, whose address the dynamic linker gets by a call, needs no list of parameters.
#define FORWARD(name)                                                                                            \
  extern "C" decltype(name)* name##Address() { return forwarder<&cl_icd_dispatch::name>(decltype (&(name))()); } \
  extern "C" decltype(name) name __attribute__((ifunc(#name "Address")));

FORWARD(clBuildProgram)
FORWARD(clCreateBuffer)
FORWARD(clCreateCommandQueue)
FORWARD(clCreateContext)
FORWARD(clCreateKernel)
FORWARD(clCreateProgramWithBinary)
FORWARD(clCreateProgramWithSource)
FORWARD(clCreateSubBuffer)
FORWARD(clEnqueueCopyBuffer)
FORWARD(clEnqueueFillBuffer)
FORWARD(clEnqueueMapBuffer)
FORWARD(clEnqueueMarkerWithWaitList)
FORWARD(clEnqueueNDRangeKernel)
FORWARD(clEnqueueReadBuffer)
FORWARD(clEnqueueUnmapMemObject)
FORWARD(clEnqueueWriteBuffer)
FORWARD(clFinish)
FORWARD(clFlush)
FORWARD(clGetDeviceIDs)
FORWARD(clGetDeviceInfo)
FORWARD(clGetEventInfo)
FORWARD(clGetEventProfilingInfo)
FORWARD(clGetPlatformInfo)
FORWARD(clGetProgramBuildInfo)
FORWARD(clGetProgramInfo)
FORWARD(clReleaseCommandQueue)
FORWARD(clReleaseContext)
FORWARD(clReleaseDevice)
FORWARD(clReleaseEvent)
FORWARD(clReleaseKernel)
FORWARD(clReleaseMemObject)
FORWARD(clReleaseProgram)
FORWARD(clRetainCommandQueue)
FORWARD(clRetainDevice)
FORWARD(clRetainMemObject)
FORWARD(clRetainProgram)
FORWARD(clSetKernelArg)
