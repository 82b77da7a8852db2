# Compiles against glibc 2.28, and finds only the static libraries that prepare.sh has made.
set(cache $ENV{QUERN_DIST_CACHE})
set(CMAKE_C_COMPILER ${cache}/compiler/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${cache}/compiler/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "")

set(CMAKE_FIND_ROOT_PATH ${cache}/libraries ${cache}/compiler/x86_64-conda-linux-gnu/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_LIBDIR} ${cache}/libraries/lib/pkgconfig)
set(PKG_CONFIG_ARGN --static CACHE STRING "")
set(xsimd_DIR ${cache}/libraries/lib/x86_64-linux-gnu/cmake/xsimd CACHE PATH "")

# Keeps the builder's folders out of the messages of failed checks.
set(CMAKE_CXX_FLAGS_INIT -ffile-prefix-map=${cache}/=)
