find_package(GTest REQUIRED)

# tests/<room>/*.cc is the program <room>_test, which sees that room and those before it.
foreach(room IN LISTS QUERN_ROOMS)
  file(GLOB sources CONFIGURE_DEPENDS ${room}/*.cc)
  if(NOT sources)
    continue()
  endif()
  quern_objects_through(${room} objects)
  add_executable(${room}_test ${sources} ${objects})
  quern_use_internals(${room}_test)
  target_include_directories(${room}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${room}_test PRIVATE QUERN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # The library is what must be fast; optimizing the tests would double the build.
  target_compile_options(${room}_test PRIVATE -O0)
  target_link_libraries(${room}_test PRIVATE GTest::gmock GTest::gtest_main)
  add_test(NAME ${room} COMMAND ${room}_test --gtest_brief=1)
endforeach()
