#!/usr/bin/env bash
# Makes what the portable build needs, in the folder $1:
#
#   compiler/   GCC 12, with the headers and libraries of glibc 2.28
#   libraries/  every dependency as a static library, with its licence in libraries/licenses
#   hosts/      Python and Node, to make the packages and to test them
#
# Only the steps named after the folder are run, or else all. A step that is done is skipped.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
mkdir -p "$1"/{done,logs,work}
cache=$(realpath "$1")
readonly here cache prefix=$cache/libraries

# conda_create FOLDER PACKAGE...
conda_create() {
  rm -rf "$1"
  CONDA_OVERRIDE_GLIBC=2.28 micromamba create --yes --quiet --channel conda-forge --prefix "$@"
}

# Debian 12's packages, whatever the machine's own apt is set to.
debian() {
  local apt=$cache/apt
  local options=(-qq -o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt" -o APT::Sandbox::User="$(id -un)")
  if [[ -z $(find "$apt/updated" -mmin -60 2>/dev/null) ]]; then
    mkdir -p "$apt/lists/partial"
    printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s bookworm main\n' \
      deb http://deb.debian.org/debian deb-src http://deb.debian.org/debian >"$apt/sources.list"
    apt-get "${options[@]}" update
    touch "$apt/updated"
  fi
  apt-get "${options[@]}" "$@"
}

# enter_source PACKAGE LICENCE...
enter_source() {
  debian source "$1"
  cd ./*/
  keep_licence "$@"
}

# The same without Debian's patches, for where those add a library or change what is built.
enter_upstream_source() {
  debian source --tar-only "$1"
  tar --extract --strip-components=1 --file "$1"_*.orig.tar.?z
  keep_licence "$@"
}

keep_licence() { cat "${@:2}" >"$prefix/licenses/$1.txt"; }

cmake_install() {
  cmake -B out -G Ninja --toolchain "$here/toolchain.cmake" --install-prefix "$prefix" \
    -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "$@"
  cmake --build out --target install --parallel "$(nproc)"
}

# The rest are the steps. Each runs in an empty folder.

step_compiler() {
  conda_create "$cache/compiler" gxx_impl_linux-64=12 sysroot_linux-64=2.28 tzdata
  # As it comes, it makes everything that it links look for libraries in this folder.
  sed -i 's/%{!static:-rpath [^}]*}//' "$cache"/compiler/lib/gcc/*/*/specs
}

step_hosts() {
  conda_create "$cache/hosts" python=3.12 pip scikit-build-core wheel nodejs=20 \
    polars pyarrow python-duckdb
}

# The libraries that conda-forge has in static form. OpenSSL reads its settings from below the
# folder that it is told it is installed in, so that must be one which only root can write to.
step_prebuilt() {
  conda_create "$PWD/conda" --relocate-prefix /etc/quern \
    libabseil-static=20220623 libopenssl-static=3 zlib zstd-static
  mkdir -p "$prefix"/{include,lib/cmake,lib/pkgconfig,licenses}
  cp -r conda/include/{absl,openssl,z*.h} "$prefix/include"
  cp conda/lib/lib{absl_*,crypto,ssl,z,zstd}.a "$prefix/lib"
  cp -r conda/lib/cmake/absl "$prefix/lib/cmake"
  sed "s|/etc/quern|$prefix|" conda/lib/pkgconfig/libzstd.pc >"$prefix/lib/pkgconfig/libzstd.pc"
  local package unpacked
  for package in libabseil-static libopenssl-static zlib zstd-static; do
    unpacked=$(grep -oPh '"extracted_package_dir": "\K[^"]+' "conda/conda-meta/$package"-[0-9]*.json)
    keep_licence "$(sed 's/^lib//; s/-static$//' <<<"$package")" "$unpacked"/info/licenses/*
  done
  keep_licence gcc-runtime "$cache"/compiler/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION
}

step_headers() {
  debian download libcli11-dev libcurl4-openssl-dev libxsimd-dev
  local package
  for package in ./*.deb; do dpkg-deb --extract "$package" .; done
  cp -r usr/include/{CLI,xsimd,x86_64-linux-gnu/curl} "$prefix/include"
  # One folder as deep as Debian's, since these files find the headers by a relative path.
  mkdir -p "$prefix/lib/x86_64-linux-gnu/cmake"
  cp -r usr/lib/x86_64-linux-gnu/cmake/xsimd "$prefix/lib/x86_64-linux-gnu/cmake"
  cp -r usr/share/cmake/CLI11 "$prefix/lib/cmake"
  keep_licence cli11 usr/share/doc/libcli11-dev/copyright
  keep_licence curl usr/share/doc/libcurl4-openssl-dev/copyright
  keep_licence xsimd usr/share/doc/libxsimd-dev/copyright
}

step_time_zones() {
  local zones=$cache/compiler/share/zoneinfo
  (cd "$zones" && tar --create --format=ustar --dereference --hard-dereference --sort=name \
    --owner=0 --group=0 --mtime=@0 [[:upper:]]*) >"$prefix/time_zones.tar"
  sed -n '1p; /public domain/p' "$zones/tzdata.zi" | keep_licence tzdata -
}

step_brotli() {
  enter_source brotli LICENSE
  cmake -B out -G Ninja --toolchain "$here/toolchain.cmake" --install-prefix "$prefix"
  # Its install would also build the encoder, and everything twice.
  cmake --build out --target brotlidec-static --parallel "$(nproc)"
  local part
  for part in common dec; do
    cp "out/libbrotli$part-static.a" "$prefix/lib/libbrotli$part.a"
    cp "out/libbrotli$part.pc" "$prefix/lib/pkgconfig"
  done
  cp -r c/include/brotli "$prefix/include"
}

step_lz4() {
  enter_source lz4 lib/LICENSE
  make -C lib install PREFIX="$prefix" BUILD_SHARED=no
}

step_re2() {
  enter_source re2 LICENSE
  # Debian leaves out the Unicode tables, to be made again from unicode-data by its own Python.
  PATH=/usr/bin:$PATH make -j "$(nproc)" static-install prefix="$prefix" REBUILD_TABLES=1
}

step_roaring() {
  enter_upstream_source croaring LICENSE
  cmake_install -DROARING_BUILD_STATIC=ON -DROARING_DISABLE_NATIVE=ON -DENABLE_ROARING_TESTS=OFF
}

step_simdjson() {
  enter_source simdjson LICENSE
  cmake_install
}

step_snappy() {
  enter_upstream_source snappy COPYING
  cmake_install -DSNAPPY_BUILD_TESTS=OFF -DSNAPPY_BUILD_BENCHMARKS=OFF
}

step_utf8proc() {
  enter_source utf8proc LICENSE.md
  cmake_install
}

step_xxhash() {
  enter_source xxhash LICENSE
  cmake_install -S cmake_unofficial -DXXHASH_BUILD_XXHSUM=OFF
}

# Only its reader of terminal descriptions, for libedit.
step_ncurses() {
  enter_source ncurses COPYING
  ./configure --prefix="$prefix" --with-termlib --disable-db-install \
    --without-{ada,cxx,debug,manpages,progs,tests} --with-default-terminfo-dir=/usr/share/terminfo \
    --with-terminfo-dirs=/etc/terminfo:/lib/terminfo:/usr/share/terminfo
  make -C include install
  make -C ncurses -j "$(nproc)" ../lib/libtinfo.a
  cp lib/libtinfo.a "$prefix/lib"
}

step_libedit() {
  enter_upstream_source libedit COPYING
  ./configure --prefix="$prefix" --disable-shared --disable-examples \
    CPPFLAGS="-I$prefix/include -I$prefix/include/ncurses" LDFLAGS="-L$prefix/lib"
  make -j "$(nproc)" install
}

export QUERN_DIST_CACHE=$cache LC_ALL=C
export CC=$cache/compiler/bin/x86_64-conda-linux-gnu-gcc CXX=$cache/compiler/bin/x86_64-conda-linux-gnu-g++
export CFLAGS='-O2 -DNDEBUG -fPIC -fno-semantic-interposition -ffunction-sections -fdata-sections'
export CXXFLAGS=$CFLAGS

steps=("${@:2}")
((${#steps[@]} > 0)) || steps=(compiler hosts prebuilt headers time_zones
  brotli lz4 re2 roaring simdjson snappy utf8proc xxhash ncurses libedit)
for step in "${steps[@]}"; do
  # A step runs again when its text changes.
  ! declare -f "step_$step" | cmp -s - "$cache/done/$step" || continue
  echo "Preparing $step" >&2
  work=$cache/work/$step log=$cache/logs/$step.log
  rm -rf "$work" && mkdir "$work"
  trap 'tail -n 30 "$log" >&2 && echo "The whole log is $log" >&2' ERR
  (
    cd "$work"
    "step_$step"
  ) &>"$log"
  rm -rf "$work"
  declare -f "step_$step" >"$cache/done/$step"
done
