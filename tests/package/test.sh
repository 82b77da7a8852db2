#!/usr/bin/env bash
# Installs the build folder $1, and uses it as hosts would: through CMake and through pkg-config.
set -euxo pipefail
sources=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cmake --install "$1" --prefix "$scratch/prefix"
[[ $(prefix/bin/quern --format csv -c 'SELECT 6 * 7 AS answer') == $'answer\n42' ]]

cmake -S "$sources/tests/package" -B host -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build host --parallel 2
for library in quern quern_static; do
  [[ $("host/metering_$library") == *'/upload: 256000 bytes' ]]
  [[ $("host/sensors_$library") == *'10.5 to 21.0' ]]
done

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name quern.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs quern)"
cc -std=c99 -pedantic-errors "$sources/examples/sensors.c" "${flags[@]}" -o shared
[[ $(LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. ./shared) == *'10.5 to 21.0' ]]
read -ra flags <<<"$(pkg-config --static --cflags --libs quern)"
cc "$sources/examples/sensors.c" "${flags[@]/#-lquern/-l:libquern.a}" -o static
[[ $(./static) == *'10.5 to 21.0' ]]

# The subproject is only configured, since building it would compile the library again.
cmake -S "$sources/tests/package" -B subproject -G Ninja -DQUERN_SOURCES="$sources"
