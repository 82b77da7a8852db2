find_package(GTest REQUIRED)

function(quern_add_test name)
  add_executable(${name}_test ${ARGN})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${name}_test PRIVATE QUERN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # The library is what must be fast; optimizing the tests would double the build.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

# The write path is tested as a whole, in SQL that is run straight on an engine.
set(write_path ingest change maintenance transaction)
add_library(sql_client OBJECT support/sql_client.cc)
quern_use_internals(sql_client)
target_include_directories(sql_client PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(sql_client PRIVATE -O0)

# tests/<layer>/*.cc is the program <layer>_test, which sees that layer and those before it.
foreach(layer IN LISTS QUERN_LAYERS)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(sources)
    if(layer STREQUAL "session" OR layer STREQUAL "statement")
      # These are tested as a host uses them.
      quern_objects_through(api objects)
    elseif(layer IN_LIST write_path)
      quern_objects_through(transaction objects)
      list(APPEND objects $<TARGET_OBJECTS:sql_client>)
    else()
      quern_objects_through(${layer} objects)
    endif()
    quern_add_test(${layer} ${sources} ${objects})
    quern_use_internals(${layer}_test)
  endif()
endforeach()

add_executable(c_api_test api/c/api_test.c)
quern_use_api(c_api_test)
add_test(NAME c_api COMMAND c_api_test)

# Runs tests/sql/*.slt, and the SQL in the manual.
quern_add_test(slt slt/manual.cc slt/plans.cc slt/record.cc)
quern_use_api(slt_test)

find_package(SQLite3 REQUIRED)
quern_add_test(differential differential/random_queries.cc differential/sqlite_test.cc)
quern_use_api(differential_test)
target_link_libraries(differential_test PRIVATE SQLite::SQLite3)

quern_add_test(kafka kafka/kafka_test.cc)
quern_use_api(kafka_test)
target_link_libraries(kafka_test PRIVATE PkgConfig::quern_kafka_pc)
add_executable(kafka_under_test ../examples/kafka.cc kafka/hidden_partition.cc)
quern_use_api(kafka_under_test)
target_compile_options(kafka_under_test PRIVATE -O0)
target_link_libraries(kafka_under_test PRIVATE PkgConfig::quern_kafka_pc ${CMAKE_DL_LIBS})
target_compile_definitions(kafka_test PRIVATE KAFKA_EXAMPLE="$<TARGET_FILE:kafka_under_test>")
add_dependencies(kafka_test kafka_under_test)

quern_add_test(server server/server_test.cc)
quern_set_defaults(server_test)
target_link_libraries(server_test PRIVATE quern_server quern::quern)

add_subdirectory(fuzz)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME layers COMMAND ${CMAKE_COMMAND} -P ${here}/layers.cmake)
add_test(NAME shell COMMAND ${here}/shell.sh $<TARGET_FILE:quern_shell>)
add_test(NAME demo COMMAND quern_shell -f examples/flights/demo.sql
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME exports COMMAND ${here}/package/exports.sh $<TARGET_FILE:quern>)
add_test(NAME package COMMAND ${here}/package/test.sh ${PROJECT_BINARY_DIR})
add_test(NAME public_functions COMMAND ${here}/package/public_functions.sh ${CMAKE_CXX_COMPILER}
  $<TARGET_FILE:quern> $<TARGET_FILE:quern_static>)
set_tests_properties(exports public_functions package PROPERTIES LABELS packaging)

# The longest tests start first, so that no core is left idle at the end.
set_tests_properties(slt statement transaction package PROPERTIES COST 100)
