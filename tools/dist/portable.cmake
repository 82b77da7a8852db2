# Makes the library, the shell and the Node addon need nothing but glibc. It is for toolchain.cmake,
# under which every dependency is a static library.
set(libraries $ENV{QUERN_DIST_CACHE}/libraries)
set(here ${CMAKE_CURRENT_LIST_DIR})

add_library(quern_time_zones OBJECT ${here}/time_zones.cc)
quern_use_internals(quern_time_zones)
set_target_properties(quern_time_zones PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_source_files_properties(${here}/time_zones.cc PROPERTIES
  COMPILE_OPTIONS -Wa,-I${libraries} OBJECT_DEPENDS ${libraries}/time_zones.tar)
target_sources(quern PRIVATE $<TARGET_OBJECTS:quern_time_zones> ${here}/host_runtime.cc)

# The shell holds the library, so that it is one file, which can be copied anywhere.
get_target_property(linked quern_shell LINK_LIBRARIES)
list(TRANSFORM linked REPLACE "^quern::quern$" quern::quern_static)
set_target_properties(quern_shell PROPERTIES LINK_LIBRARIES "${linked}")
target_sources(quern_shell PRIVATE $<TARGET_OBJECTS:quern_time_zones>)

foreach(target quern quern_shell querndb_node)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--as-needed,--gc-sections,-z,relro,-z,noexecstack)
endforeach()
# With these, the static libraries' symbols stay inside, where they cannot meet another copy's.
target_link_options(quern PRIVATE LINKER:--exclude-libs,ALL,--no-undefined)
target_link_options(querndb_node PRIVATE LINKER:--exclude-libs,ALL)

set_target_properties(querndb_node PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS querndb_node DESTINATION . COMPONENT node EXCLUDE_FROM_ALL)
install(DIRECTORY ${libraries}/licenses TYPE DOC)
