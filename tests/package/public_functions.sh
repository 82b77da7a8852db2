#!/usr/bin/env bash
# With the compiler $1, links a program that needs every public function against the shared library
# $2. No list is kept: a public function is any that the static library $3 defines outside
# quern::internal, whether or not it is marked for export.
set -euo pipefail
export LC_ALL=C
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Mangled, a name in quern has its qualifiers first: K for const, R for & and O for &&.
nm --defined-only --extern-only "$3" | awk '$2 == "T" { print $3 }' |
  grep -E '^(quern_|Adbc|_ZN[VKRO]*5quern)' | grep -vE '^_ZN[VKRO]*5quern8internal' |
  sort -u >"$scratch/symbols"
[[ -s $scratch/symbols ]]

{
  awk '{ printf "extern char f%d __asm__(\"%s\");\nchar* use%d = &f%d;\n", NR, $1, NR, NR }' \
    "$scratch/symbols"
  echo 'int main() {}'
} >"$scratch/host.cc"
"$1" -fPIE -pie "$scratch/host.cc" "$2" -Wl,--allow-shlib-undefined -o "$scratch/host"
