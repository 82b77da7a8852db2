# Gives the wheel its libquern.so: built here, or taken from the unpacked archive QUERN_ARCHIVE.
cmake_minimum_required(VERSION 3.25)
project(querndb LANGUAGES NONE)

if(QUERN_ARCHIVE)
  file(REAL_PATH ${QUERN_ARCHIVE}/lib/libquern.so library)
  install(DIRECTORY ${QUERN_ARCHIVE}/share/doc/quern/licenses
    DESTINATION ${SKBUILD_METADATA_DIR} COMPONENT python)
else()
  enable_language(CXX)
  add_subdirectory(../.. quern)
  set(library $<TARGET_FILE:quern::quern>)
endif()
install(FILES ${library} DESTINATION querndb RENAME libquern.so COMPONENT python)
