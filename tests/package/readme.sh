#!/usr/bin/env bash
# Runs the README's shell and C++ examples as they are written, on the archive $1.
set -euo pipefail
archive=$(realpath "$1")
readme=$(realpath "$(dirname "$0")/../../README.md")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
cd "$scratch"

# block LANGUAGE NUMBER prints that one of the language's code blocks, counted from 1.
block() {
  awk -v fence='```'"$1" -v number="$2" '/^```/ { inside = $0 == fence && ++seen == number; next } inside' "$readme"
}

ln -s "$archive" quern-0-linux-x86_64.tar.gz
block sh 1 | bash -e | grep -w 42

cat >main.cc <<PROGRAM
$(block cpp 1 | grep '^#include')
int main() {
$(block cpp 1 | grep -v '^#include')
database.Connect().Query(R"sql($(block sql 1))sql");
$(block cpp 2)
return answer == 42 && spend == 500 ? 0 : 1;
}
PROGRAM
# The comment after the #include is the command that compiles it.
sed -n 's|^#include.*// ||p' main.cc | bash -e
./a.out
