#!/usr/bin/env bash
# Tests the packages that `tools/run dist` left in the folder $1, installed outside the checkout.
set -euo pipefail
export LC_ALL=C
packages=$(realpath "$1")
here=$(realpath "$(dirname "$0")")
hosts=$QUERN_DIST_CACHE/hosts
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
cd "$root"

mkdir archive
tar --extract --strip-components=1 --directory archive --file "$packages"/quern-*.tar.gz
"$hosts/bin/python" -m pip install --quiet --no-index --root-user-action=ignore --target wheel \
  "$packages"/querndb-*-manylinux_2_28_x86_64.whl
PATH=$hosts/bin:$PATH npm install --silent --offline --prefix . "$packages"/querndb-*.tgz
cp "$here"/portable/* .

echo "Each package has the licences, and needs only glibc 2.28"
for licenses in archive/share/doc/quern wheel/querndb-*.dist-info node_modules/querndb; do
  diff <(ls "$QUERN_DIST_CACHE/libraries/licenses") <(ls -I LICENSE "$licenses/licenses")
done
for file in archive/{bin/quern,lib/libquern.so} wheel/querndb/*.so node_modules/querndb/*.{node,so.0}; do
  readelf --wide --dynamic --version-info "$file" >headers
  diff /dev/null <(grep -oP '\(NEEDED\).*\[\K[^]]+' headers |
    grep -vE '^(lib(c|dl|m|pthread|quern|rt)|ld-linux-x86-64)\.so')
  diff /dev/null <(grep -oP 'Name: GLIBC_2\.\K\d+' headers | awk '$1 > 28')
  diff /dev/null <(grep -E '\(R(UN)?PATH\)' headers | grep -E '(\[|:)/')
done

echo "The flights are rolled up, and queried in a time zone, in a root that has only glibc 2.28"
"$hosts/bin/python" expect.py "$here/../../examples/flights/flights.csv.gz" >expected
mkdir hosts lib64 proc
cp --no-dereference "$QUERN_DIST_CACHE"/compiler/*/sysroot/lib64/{ld-,lib{c,dl,m,pthread,rt,util}[-.]}* lib64
unshare --map-root-user --root=. /archive/bin/quern from-shell --format csv -f load.sql >/dev/null
unshare --map-root-user --root=. /archive/bin/quern from-shell --format csv -f query.sql | diff expected -
# Python and Node are lent to the root for one command. They find their own libraries through /proc.
with_hosts() {
  unshare --map-root-user --mount sh -c \
    'mount --bind "$0" hosts && mount --rbind /proc proc && exec chroot . "$@"' "$hosts" "$@"
}
PYTHONPATH=/wheel with_hosts /hosts/bin/python flights.py | diff expected -
with_hosts /hosts/bin/node flights.mjs | diff expected -
# Without libcurl, and here without a network, S3 is refused with the reason.
refusal=$(AWS_ACCESS_KEY_ID=key AWS_SECRET_ACCESS_KEY=secret AWS_ENDPOINT_URL=http://127.0.0.1 \
  unshare --map-root-user --net --root=. /archive/bin/quern s3://bucket/db -c 'SELECT 1' 2>&1 || true)
[[ $refusal == *"need libcurl"* ]]

echo "The README's examples run"
"$here/readme.sh" "$packages"/quern-*.tar.gz

echo "The library shares a process with others"
"$here/exports.sh" archive/lib/libquern.so
for order in 'querndb duckdb polars pyarrow' 'duckdb polars pyarrow querndb'; do
  PYTHONPATH=wheel "$hosts/bin/python" neighbours.py $order
done
export PKG_CONFIG_PATH=$root/archive/lib/pkgconfig
read -ra flags <<<"$(pkg-config --cflags --libs quern absl_time) -Wl,-rpath,$root/archive/lib"
c++ -std=c++20 host.cc "${flags[@]}" -o host
./host
./host throws-first
cmake -S "$here" -B c-host -G Ninja --log-level=WARNING -DHOST_LANGUAGES=C -DPROGRAMS=sensors_quern \
  -DCMAKE_PREFIX_PATH="$root/archive" >/dev/null
cmake --build c-host >/dev/null
diff <(c-host/sensors_quern) - <<<'2026-01-01: 10.5 to 21.0'

cc -Iarchive/include open.c -ldl -o open
micros=$(for _ in {1..21}; do ./open archive/lib/libquern.so; done | sort -n | sed -n 11p)
echo "Loading the library and opening a database take $micros µs, and do not load libcurl"
bytes=$(stat --format=%s "$packages"/quern-*.tar.gz)
echo "The archive has $bytes bytes"
((bytes < 15000000))
