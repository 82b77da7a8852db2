# Each NAME_fuzzer.cc is a libFuzzer program, built by the `fuzz` preset. Elsewhere it is a target
# that nothing builds, which is enough for the lint to see it.
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cc)
quern_objects_through(api objects)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  if(QUERN_FUZZ)
    add_executable(${name} ${source} ${objects})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  quern_use_internals(${name})
endforeach()
