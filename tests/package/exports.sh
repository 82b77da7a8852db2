#!/usr/bin/env bash
# The library $1 exports just what exports.txt lists, which has every function of the C headers.
# A released symbol must stay. To add one, run this with --update after the library.
set -euo pipefail
export LC_ALL=C
list=$(dirname "$0")/exports.txt
headers=$(dirname "$0")/../../include/quern
exported=$(nm --dynamic --defined-only --demangle --format=just-symbols "$1" |
  sed 's/std::basic_string_view<char, std::char_traits<char> >/std::string_view/g' | sort -u)

[[ ${2:-} != --update ]] || echo "$exported" >"$list"
diff "$list" - <<<"$exported"
diff <(cat "$headers"/*.h | tr '\n' ' ' | grep -oP 'QUERN_API [^;(]*?\Kquern_\w+(?=\()' | sort) \
  <(grep '^quern_' "$list")
