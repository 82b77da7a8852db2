#!/usr/bin/env bash
# A compiler launcher that spares a host's build of Quern from compiling it all again: it copies the
# library's objects from the build folder QUERN_BUILT. The small layer `store` is really compiled,
# which shows that the flags it gets there will do.
set -euo pipefail
if [[ " $* " =~ \ -o\ ([^ ]*/(lib/CMakeFiles/quern_([a-z0-9_]+)\.dir/[^ ]+))\  ]] &&
  [[ ${BASH_REMATCH[3]} != store ]]; then
  exec cp "$QUERN_BUILT/${BASH_REMATCH[2]}" "${BASH_REMATCH[1]}"
fi
exec "$@" -O0
