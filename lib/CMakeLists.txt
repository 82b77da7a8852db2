# A host builds the same few large units that are tested, whatever it does with its own code.
# Quern's own unoptimized builds ask for whole layers, which takes 40% less time.
set(unit_size 16)
if(QUERN_BUILD_TESTS AND CMAKE_UNITY_BUILD_BATCH_SIZE STREQUAL "0")
  set(unit_size 0)
endif()

foreach(layer IN LISTS QUERN_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_library(quern_${layer} OBJECT ${sources})
  quern_use_internals(quern_${layer})
  # At -O2, GCC otherwise vectorizes only loops whose length it knows.
  target_compile_options(quern_${layer} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
  # A short query calls malloc, memcpy and their like a thousand times; this saves a jump in each.
  target_compile_options(quern_${layer} PRIVATE -fno-plt)
  set_target_properties(quern_${layer} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${unit_size}
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endforeach()

if(TARGET quern_simd)
  include(simd/instruction_sets.cmake)
endif()

# Only the header: libcurl itself is loaded when S3 is first used.
find_path(QUERN_CURL_INCLUDE_DIR curl/curl.h REQUIRED)
target_include_directories(quern_store SYSTEM PRIVATE ${QUERN_CURL_INCLUDE_DIR})

set_source_files_properties(api/database.cc PROPERTIES
  COMPILE_DEFINITIONS QUERN_VERSION="${PROJECT_VERSION}")

quern_objects_through(adbc objects)
add_library(quern SHARED ${objects})
add_library(quern_static STATIC ${objects})
foreach(library quern quern_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${library} INTERFACE cxx_std_20)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:quern_dependencies>)
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME quern LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
add_library(quern::quern ALIAS quern)
add_library(quern::quern_static ALIAS quern_static)

set(exports ${PROJECT_SOURCE_DIR}/tools/cmake/exports.map)
target_link_options(quern PRIVATE LINKER:--version-script=${exports})
# Later releases only add to the API, so the soname stays.
set_target_properties(quern PROPERTIES LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION 0)
