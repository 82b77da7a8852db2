#!/usr/bin/env bash
# The library $1 exports just the functions of the C headers, and no C++ outside the public API.
set -euo pipefail
headers=$(dirname "$0")/../../include/quern
exported=$(nm --dynamic --defined-only --demangle --format=just-symbols "$1")

diff <(cat "$headers"/*.h | tr '\n' ' ' | grep -oP 'QUERN_API [^;(]*?\Kquern_\w+(?=\()' | sort) \
  <(grep '^quern_' <<<"$exported" | sort)
! grep -vP '^(quern_|(\S+ )*quern::(?!internal::))' <<<"$exported"
