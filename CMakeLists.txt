cmake_minimum_required(VERSION 3.22)
project(gpuowl VERSION 1.0.0 DESCRIPTION "Tests Mersenne numbers for primality on a GPU" LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(GPUOWL_TESTS "Build the tests" OFF)
option(GPUOWL_WERROR "Treat compiler warnings as errors" OFF)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${GPUOWL_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)

# Archives come first, so that the program needs only the C library and the OpenCL loader.
find_library(GMP NAMES libgmp.a gmp REQUIRED)
find_library(GMPXX NAMES libgmpxx.a gmpxx REQUIRED)
find_library(NETTLE NAMES libnettle.a nettle REQUIRED)
find_library(PRIMESIEVE NAMES libprimesieve.a primesieve REQUIRED)
find_library(ZLIB NAMES libz.a z REQUIRED)
add_link_options(-static-libstdc++ -static-libgcc $<$<PLATFORM_ID:Windows>:-static>)

# A static library of the sources in src/<name>, which may use only the libraries that follow its name.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_layer(base Threads::Threads ${ZLIB} ${NETTLE} ${GMPXX} ${GMP})
if(NOT fmt_VERSION MATCHES "^9\\.")  # see src/base/fmt_library.cpp
  target_compile_definitions(base PUBLIC FMT_HEADER_ONLY)
endif()
target_compile_definitions(base PRIVATE GPUOWL_VERSION="${PROJECT_VERSION}-twopass")
add_layer(formats base)
add_layer(engine base)
add_layer(factor formats ${PRIMESIEVE})
add_layer(mersenne engine factor formats)
add_layer(plan base)
add_layer(opencl base OpenCL::OpenCL)
add_layer(gpu engine plan opencl)
add_layer(tune gpu formats)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS kernels/*.cl)
add_custom_command(
  OUTPUT kernel_files.cpp
  COMMAND ${CMAKE_COMMAND} -DKERNELS=${CMAKE_SOURCE_DIR}/kernels -DOUTPUT=kernel_files.cpp
          -P ${CMAKE_SOURCE_DIR}/src/opencl/embed.cmake
  DEPENDS ${kernels} src/opencl/embed.cmake)
target_sources(opencl PRIVATE kernel_files.cpp)
add_layer(app mersenne tune)

add_executable(gpuowl src/app/main.cpp)
target_link_libraries(gpuowl PRIVATE app)

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(tools/package)
endif()
if(GPUOWL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
