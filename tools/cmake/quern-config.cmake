# find_package(quern) gives quern::quern, the shared library. With COMPONENTS static it also finds
# what quern::quern_static must be linked with.
include(${CMAKE_CURRENT_LIST_DIR}/quern-targets.cmake)

if("static" IN_LIST quern_FIND_COMPONENTS AND NOT TARGET quern_dependencies)
  enable_language(CXX)
  include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
  target_link_libraries(quern::quern_static INTERFACE $<LINK_ONLY:quern_dependencies>)
endif()
