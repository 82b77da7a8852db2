# Builds libquern.so for the wheel.
cmake_minimum_required(VERSION 3.25)
project(querndb LANGUAGES CXX)

add_subdirectory(../.. quern)
install(FILES $<TARGET_FILE:quern::quern> DESTINATION querndb RENAME libquern.so COMPONENT python)
