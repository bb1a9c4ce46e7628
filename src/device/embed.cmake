# cmake -DKERNELS=<folder> -DOUTPUT=<file> -P embed.cmake: writes the definition of kernelFiles().
file(GLOB_RECURSE paths RELATIVE ${KERNELS} ${KERNELS}/*)
set(entries "")
foreach(path IN LISTS paths)
  file(READ ${KERNELS}/${path} text)
  string(APPEND entries "{\"${path}\", R\"opencl(${text})opencl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"device/sources.h\"
const std::map<std::string_view, std::string_view>& gpuowl::device::kernelFiles() {
static const std::map<std::string_view, std::string_view> files{\n${entries}};
return files;
}\n")
