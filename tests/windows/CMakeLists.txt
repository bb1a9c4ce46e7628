# The programs that tools/test-windows.sh runs under Wine. They go beside gpuowl.exe.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/stand_in)

add_executable(disturb disturb.cpp)
target_link_options(disturb PRIVATE -municode)

# Under the name of the real one, but in a folder of its own, so that gpuowl.exe does not find it.
add_library(nvcuda MODULE ../device/stand_in/cuda.cpp)
set_target_properties(nvcuda PROPERTIES PREFIX "")
target_include_directories(nvcuda PRIVATE .. ${CMAKE_SOURCE_DIR}/src)

set(GOOGLETEST /usr/src/googletest/googletest)
add_executable(cuda_tests ../device/cuda_test.cpp ${GOOGLETEST}/src/gtest-all.cc ${GOOGLETEST}/src/gtest_main.cc)
set_target_properties(cuda_tests PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_include_directories(cuda_tests SYSTEM PRIVATE ${GOOGLETEST} ${GOOGLETEST}/include)
target_include_directories(cuda_tests PRIVATE ..)
target_compile_definitions(cuda_tests PRIVATE GPUOWL_CUDA_STAND_IN=LIBRARY)
target_compile_options(cuda_tests PRIVATE -O1)
target_link_libraries(cuda_tests PRIVATE device)

add_custom_target(windows_tests DEPENDS disturb nvcuda cuda_tests)
