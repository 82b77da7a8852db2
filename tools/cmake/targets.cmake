# The layers of lib/. Each may include only those before it.
set(QUERN_LAYERS
  base simd sketch column function store segment catalog log format exec sql plan
  ingest change maintenance transaction session statement api adbc)

# Gives one of Quern's own targets its language level and warnings.
function(quern_set_defaults target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS ON C_STANDARD 99
    CXX_SCAN_FOR_MODULES OFF)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${QUERN_WERROR}>:-Werror>
    # GCC 12 reports these inside its own std::string and std::variant.
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-maybe-uninitialized>
    # Kernels use `&` to avoid branches and have GCC's pragmas, and libstdc++ 12 calls what it has
    # deprecated.
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-bitwise-instead-of-logical -Wno-unknown-pragmas
      -Wno-deprecated-declarations>)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    # So that answers and stored bytes are those of x86-64, where char is signed, and a product is
    # rounded before it is added to.
    target_compile_options(${target} PRIVATE -fsigned-char -ffp-contract=off)
  endif()
endfunction()

# Lets a target use the library's internal headers.
function(quern_use_internals target)
  quern_set_defaults(${target})
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${target} PRIVATE quern_dependencies)
endfunction()

# Sets `out` to the object files of `last` and of every layer before it.
function(quern_objects_through last out)
  set(objects)
  foreach(layer IN LISTS QUERN_LAYERS)
    if(TARGET quern_${layer})
      list(APPEND objects $<TARGET_OBJECTS:quern_${layer}>)
    endif()
    if(layer STREQUAL last)
      break()
    endif()
  endforeach()
  set(${out} ${objects} PARENT_SCOPE)
endfunction()

# Links a program that, like any host, sees only the public API.
function(quern_use_api target)
  quern_set_defaults(${target})
  target_link_libraries(${target} PRIVATE quern::quern)
endfunction()
