# Finds what the library links, as the target quern_dependencies.
find_package(Iconv REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Snappy REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(roaring REQUIRED)
find_package(simdjson REQUIRED)
find_package(xsimd REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(quern_pc REQUIRED IMPORTED_TARGET
  libbrotlidec liblz4 libutf8proc libxxhash libzstd re2)

# Debian's xsimd asks for xtl, which it neither ships nor needs.
set_target_properties(xsimd PROPERTIES INTERFACE_LINK_LIBRARIES "")

add_library(quern_dependencies INTERFACE)
target_link_libraries(quern_dependencies INTERFACE
  absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::strings absl::time
  PkgConfig::quern_pc roaring::roaring simdjson::simdjson Threads::Threads xsimd ZLIB::ZLIB
  Snappy::snappy Iconv::Iconv ${CMAKE_DL_LIBS})
