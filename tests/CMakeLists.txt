find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_common STATIC ${CMAKE_BINARY_DIR}/common.cpp)
target_include_directories(test_common PUBLIC .)
target_link_libraries(test_common PUBLIC common GTest::gtest_main)
target_precompile_headers(test_common PRIVATE ${COMMON_HEADERS} <gtest/gtest.h>)

# A test program for each folder here that is named after a layer. Its tests may run the whole program.
file(GLOB layers RELATIVE ${CMAKE_SOURCE_DIR}/src CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/src/*)
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE app test_common)
    target_precompile_headers(${layer}_tests REUSE_FROM test_common)
    add_dependencies(${layer}_tests gpuowl)
    gtest_discover_tests(${layer}_tests DISCOVERY_MODE PRE_TEST)
  endif()
endforeach()
target_compile_definitions(test_common PUBLIC GPUOWL_PROGRAM="${CMAKE_BINARY_DIR}/gpuowl"
                                              GPUOWL_SOURCE="${CMAKE_SOURCE_DIR}")

add_library(cuda_stand_in MODULE device/stand_in/cuda.cpp)
target_include_directories(cuda_stand_in PRIVATE . ${CMAKE_SOURCE_DIR}/src)
target_link_options(cuda_stand_in PRIVATE -Wl,--exclude-libs,ALL)
add_dependencies(device_tests cuda_stand_in)

# Always compiled, so that it keeps up with the readers; tools/fuzz.sh links and runs it.
add_library(readers OBJECT fuzz/readers.cpp)
target_link_libraries(readers PUBLIC app)
add_executable(fuzz_readers EXCLUDE_FROM_ALL)
target_link_libraries(fuzz_readers PRIVATE readers -fsanitize=fuzzer)

add_test(NAME Tools.CompareAndChart COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/tools/compare_test.py)
set_tests_properties(Tools.CompareAndChart PROPERTIES ENVIRONMENT GPUOWL=$<TARGET_FILE:gpuowl>)

set(GPUOWL_AUTOPRIMENET "" CACHE FILEPATH "An autoprimenet.py to take through a cycle against a mock server")
if(GPUOWL_AUTOPRIMENET)
  add_test(NAME AutoPrimeNet.Cycle COMMAND unshare -rn ${CMAKE_CURRENT_SOURCE_DIR}/autoprimenet_cycle.py
                                           $<TARGET_FILE:gpuowl> ${GPUOWL_AUTOPRIMENET})
endif()
