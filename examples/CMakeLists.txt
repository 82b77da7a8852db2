find_package(GTest REQUIRED)
pkg_check_modules(quern_kafka_pc REQUIRED IMPORTED_TARGET rdkafka++ rdkafka)

foreach(source billing.cc billing_test.cc kafka.cc metering.cc sensors.c)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  quern_use_api(${name})
  target_compile_options(${name} PRIVATE -O0)
endforeach()
target_link_libraries(billing_test PRIVATE GTest::gtest_main)
target_link_libraries(kafka PRIVATE PkgConfig::quern_kafka_pc)
set_target_properties(PkgConfig::quern_kafka_pc PROPERTIES IMPORTED_GLOBAL ON)

add_test(NAME example_billing COMMAND billing)
add_test(NAME example_billing_test COMMAND billing_test)
add_test(NAME example_metering COMMAND metering)
add_test(NAME example_sensors COMMAND sensors)
set_tests_properties(example_billing PROPERTIES PASS_REGULAR_EXPRESSION
  "sent 7, 3 of them again.*erased: anonymous 500 .peak 100. bo 650 .peak 250.\n.*March 1150, April 300 and 200 late\n")
set_tests_properties(example_metering PROPERTIES
  PASS_REGULAR_EXPRESSION "^/search: 256000 bytes\n/upload: 256000 bytes\n$")
set_tests_properties(example_sensors PROPERTIES
  PASS_REGULAR_EXPRESSION "^2026-01-01: 10.5 to 21.0\n$")
