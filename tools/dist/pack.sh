#!/usr/bin/env bash
# Makes the archive, the wheel and the npm package in the folder $2, from the portable build in $1.
# All three hold the same library.
set -euo pipefail
sources=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
rm -rf "$2" && mkdir -p "$2"
packages=$(realpath "$2")
hosts=$QUERN_DIST_CACHE/hosts
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
archive=quern-$version-linux-x86_64
cmake --install "$build" --strip --prefix "$archive" >/dev/null
tar --create --sort=name --owner=0 --group=0 "$archive" | gzip --best >"$packages/$archive.tar.gz"

"$hosts/bin/python" -m pip wheel --quiet --no-index --no-build-isolation --no-deps \
  --config-settings=cmake.define.QUERN_ARCHIVE="$scratch/$archive" "$sources"
wheel=$("$hosts/bin/python" -m wheel tags --platform-tag manylinux_2_28_x86_64 --remove querndb-*.whl)
mv "$wheel" "$packages"

cp -r "$sources/tools/node" npm
cp -r "$archive"/share/doc/quern/{LICENSE,licenses} npm
cp "$sources/docs/node.md" npm/README.md
cp --dereference "$archive/lib/libquern.so.0" npm
cmake --install "$build" --strip --component node --prefix npm >/dev/null
cd npm
export PATH=$hosts/bin:$PATH
npm pkg set 'os[0]=linux' 'cpu[0]=x64' 'libc[0]=glibc'
npm pack --silent --pack-destination "$packages" >/dev/null
