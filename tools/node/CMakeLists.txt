# The addon of the npm package. It needs Node's headers, and gets Node's functions when it is loaded.
find_program(QUERN_NODE node)
cmake_path(GET QUERN_NODE PARENT_PATH node_bin)
find_path(QUERN_NODE_HEADERS node_api.h HINTS ${node_bin}/../include PATH_SUFFIXES node
  NO_CMAKE_FIND_ROOT_PATH REQUIRED)

add_library(querndb_node MODULE addon/addon.cc addon/javascript.cc addon/jobs.cc addon/values.cc)
quern_use_api(querndb_node)
target_include_directories(querndb_node SYSTEM PRIVATE ${QUERN_NODE_HEADERS})
target_compile_definitions(querndb_node PRIVATE NAPI_VERSION=8)
find_package(Threads REQUIRED)
target_link_libraries(querndb_node PRIVATE Threads::Threads)
set_target_properties(querndb_node PROPERTIES OUTPUT_NAME querndb PREFIX "" SUFFIX .node
  UNITY_BUILD ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
