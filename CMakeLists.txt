cmake_minimum_required(VERSION 3.25)
project(quern VERSION 0.1.0 LANGUAGES C CXX)

option(QUERN_BUILD_TOOLS "Build the shell and the examples" ${PROJECT_IS_TOP_LEVEL})
option(QUERN_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(QUERN_WERROR "Treat compiler warnings as errors" OFF)

include(tools/cmake/dependencies.cmake)
include(tools/cmake/targets.cmake)

add_subdirectory(lib)
if(QUERN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
