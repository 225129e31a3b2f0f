#!/usr/bin/env bash
# `./run small TARGET`: builds the dependencies into the user's cache, Remora into
# build-small/TARGET, and what a user takes away into that folder's remora-small.
set -euo pipefail
target=$1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/remora/small
dependencies=$cache/$target
build=build-small/$target

build_dependencies() {
  cmake/small/fetch.sh "$cache/sources" abseil libcsv libzstd openssl protobuf
  # CMake ties a build to the path of its source, so checkouts share it through a copy.
  local recipe=$dependencies/recipe
  mkdir -p "$recipe"
  cmake -E copy_if_different cmake/small/{CMakeLists.txt,*.cmake} "$recipe"
  if [[ ! -f $dependencies/build.ninja ]]; then
    cmake -S "$recipe" -B "$dependencies" -G Ninja --toolchain "$recipe/$target.cmake" \
      --log-level=WARNING -DSOURCES="$cache/sources"
  fi
  MAKEFLAGS=-j$JOBS ninja -C "$dependencies" openssl
  ninja -C "$dependencies" -j "$JOBS"
}

mkdir -p "$cache"
exec {lock}>"$cache/lock"
flock "$lock"
build_dependencies
exec {lock}>&-

read -ra options <<<"${CMAKE_ARGS:-}"
if [[ ! -f $build/build.ninja ]] || ((${#options[@]})); then
  # Most of the time goes into reading headers, which a unity build does once for each target.
  cmake -S . -B "$build" -G Ninja --toolchain "$PWD/cmake/small/$target.cmake" -DREMORA_SMALL=ON \
    -DCMAKE_FIND_ROOT_PATH="$dependencies/root" -DCMAKE_PREFIX_PATH=/ -DCMAKE_INSTALL_LIBDIR=lib \
    -DOPENSSL_USE_STATIC_LIBS=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    "${options[@]}"
fi
ninja -C "$build" -j "$JOBS"

kit=$build/remora-small
rm -rf "$kit"
cmake --install "$build" --prefix "$kit" --strip >/dev/null
cp -r "$dependencies/root/licenses" "$kit/share/doc/remora/"
tar -czf "$kit-$target.tar.gz" -C "$build" remora-small
echo "Wrote $kit and $kit-$target.tar.gz"
