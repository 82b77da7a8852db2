# Puts libquern.so into the wheel: an installed one if quern_ROOT names it, or else a new build.
cmake_minimum_required(VERSION 3.25)
project(querndb LANGUAGES CXX)

if(quern_ROOT)
  find_package(quern 0.1 REQUIRED)
else()
  set(CMAKE_UNITY_BUILD ON)
  add_subdirectory(../.. quern)
endif()

install(FILES $<TARGET_FILE:quern::quern> DESTINATION querndb RENAME libquern.so COMPONENT python)
