#!/usr/bin/env bash
# Packages the build folder $1, and uses it by each route that a host can take. Both examples make
# a rollup and query it: metering from C++, and sensors from C.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"
trap 'echo "failed: $BASH_COMMAND" >&2' ERR

declare -A last_line=([metering]='/upload: 256000 bytes' [sensors]='2026-01-01: 10.5 to 21.0')
check() { diff <("$1" | tail -n 1) - <<<"${last_line[$(basename "${1%%_quern*}")]}"; }

# with_cmake FOLDER LANGUAGES PROGRAMS ARGUMENT...
with_cmake() {
  cmake -S "$sources/tests/package" -B "$1" -G Ninja --log-level=WARNING \
    -DHOST_LANGUAGES="$2" -DPROGRAMS="$3" "${@:4}"
  cmake --build "$1" --parallel 2
  for program in ${3//;/ }; do check "$1/$program"; done
}
every='metering_quern;metering_quern_static;sensors_quern;sensors_quern_static'

cmake --install "$1" --prefix "$scratch/installed"
with_cmake cxx-host 'C;CXX' "$every" -DCMAKE_PREFIX_PATH="$scratch/installed" -DQUERN_COMPONENTS=static
with_cmake subproject 'C;CXX' "$every" -DQUERN_URL="$url"

cpack --config "$1/CPackConfig.cmake" -B packages
mkdir from-tarball && tar -xzf packages/quern-*.tar.gz -C from-tarball --strip-components=1
"$sources/tests/package/readme.sh" packages/quern-*.tar.gz
dpkg-deb --extract packages/quern_*.deb from-deb
dpkg-deb --field packages/quern_*.deb Depends | grep libzstd
diff /dev/null <(ldd "$1/libquern.so" | grep libcurl)
for prefix in installed from-tarball from-deb/usr; do
  diff <("$prefix/bin/quern" --format csv -c 'SELECT 6 * 7 AS answer') - <<<$'answer\n42'
done
with_cmake c-host C sensors_quern -DCMAKE_PREFIX_PATH="$scratch/from-deb/usr"
with_cmake static-c-host C sensors_quern_static -DCMAKE_PREFIX_PATH="$scratch/from-deb/usr" \
  -DQUERN_COMPONENTS=static

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/from-tarball" -name quern.pc)")
export PKG_CONFIG_PATH
read -ra headers <<<"$(pkg-config --cflags quern)"
read -ra shared <<<"$(pkg-config --libs quern)"
read -ra static <<<"$(pkg-config --static --libs quern)"
cc -std=c99 -pedantic-errors "${headers[@]}" -c "$sources/examples/sensors.c"
c++ -std=c++20 "${headers[@]}" -c "$sources/examples/metering.cc"
for route in 'cc sensors' 'c++ metering'; do
  read -r linker name <<<"$route"
  "$linker" "$name.o" "${shared[@]}" -Wl,-rpath,"$PKG_CONFIG_PATH/.." -o "${name}_quern"
  "$linker" "$name.o" "${static[@]/#-lquern/-l:libquern.a}" -o "${name}_quern_static"
  check "./${name}_quern"
  check "./${name}_quern_static"
done
readelf --dynamic sensors_quern | grep -F '[libquern.so.0]'
