# Sourced by the tests of the routes, whose $1 is a build folder. It moves to an empty folder outside
# the checkout, and makes `url` the git URL of the sources as they are now.
sources=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git init --quiet --initial-branch=main repository
cp -r "$sources"/{CMakeLists.txt,LICENSE,docs,include,lib,pyproject.toml,tools} repository
git -C repository add --all
git -C repository -c user.name=Test -c user.email=test@example.com commit --quiet --message=Sources
url=file://$scratch/repository

export QUERN_BUILT=$1 CMAKE_CXX_COMPILER_LAUNCHER=$sources/tests/package/reuse_objects.sh
