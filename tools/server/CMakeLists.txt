find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(quern_server_pc REQUIRED IMPORTED_TARGET libutf8proc)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(quern_server STATIC ${sources})
quern_set_defaults(quern_server)
# Its users link the library, which for the fuzzer is not the shared one.
target_include_directories(quern_server PUBLIC ${PROJECT_SOURCE_DIR}/include INTERFACE ..)
target_link_libraries(quern_server PUBLIC OpenSSL::SSL PRIVATE PkgConfig::quern_server_pc Threads::Threads)
set_target_properties(quern_server PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
