find_package(GTest REQUIRED)
include(GoogleTest)

# One test program for tests/<name>, linked to the layer of that name and to whatever follows.
function(add_layer_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE .)
  target_link_libraries(${name}_tests PRIVATE ${name} ${ARGN} GTest::gtest_main)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST)
endfunction()

add_layer_tests(base)
add_layer_tests(formats)
add_layer_tests(engine)
add_layer_tests(factor)
add_layer_tests(app)
add_layer_tests(mersenne)
add_layer_tests(plan)
add_layer_tests(opencl)
target_compile_definitions(opencl_tests PRIVATE GPUOWL_PROGRAM="$<TARGET_FILE:gpuowl>")
add_dependencies(opencl_tests gpuowl)
add_layer_tests(gpu)
add_layer_tests(tune app)

# Always compiled, so that it keeps up with the readers; tools/fuzz.sh links and runs it.
add_library(readers OBJECT fuzz/readers.cpp)
target_link_libraries(readers PUBLIC app)
add_executable(fuzz_readers EXCLUDE_FROM_ALL)
target_link_libraries(fuzz_readers PRIVATE readers -fsanitize=fuzzer)

add_test(NAME Tools.CompareAndChart COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/tools/compare_test.py)
set_tests_properties(Tools.CompareAndChart PROPERTIES ENVIRONMENT GPUOWL=$<TARGET_FILE:gpuowl>)
