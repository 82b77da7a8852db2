# What `cmake --install` and CPack deliver.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/quern)

# The portable archive has no static library, which would be of no use without its dependencies.
set(libraries quern)
if(NOT QUERN_PORTABLE)
  list(APPEND libraries quern_static)
endif()
install(TARGETS ${libraries} EXPORT quern INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/quern TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(TARGET quern_shell)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(quern_shell PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS quern_shell)
endif()

install(EXPORT quern NAMESPACE quern:: FILE quern-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(quern-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES tools/cmake/dependencies.cmake tools/cmake/quern-config.cmake
  ${PROJECT_BINARY_DIR}/quern-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(QUERN_PORTABLE)
  set(if_static "# ")
endif()
configure_file(tools/cmake/quern.pc.in quern.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/quern.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The Quern authors")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcurl4)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
