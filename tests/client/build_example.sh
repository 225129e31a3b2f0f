#!/usr/bin/env bash
# Builds the example outside the checkout, as another project would, and has it draw streamed light.
#
#   build_example.sh installed BUILD_DIR   against what `cmake --install` gives
#   build_example.sh fetched BUILD_DIR     through FetchContent, from this repository's HEAD
#
# The second compiles the library again, which takes minutes, so CTest runs only the first.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "${2:?Usage: build_example.sh installed|fetched BUILD_DIR}")
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT

case $1 in
  installed)
    cmake --install "$build" --component library --prefix "$work/staged"
    mv "$work/staged" "$work/prefix" # The package must not depend on where it was installed.
    option=-DCMAKE_PREFIX_PATH=$work/prefix
    ;;
  fetched) option=-DREMORA_GIT_URL=file://$root ;;
  *) exit 2 ;;
esac
cp -r "$root/client/examples" "$work/source"
cmake -S "$work/source" -B "$work/build" -G Ninja "$option"
if grep -iE '^[^/#=]*(embree|cuda|draco|gltf|meshopt|glfw|imgui)' "$work/build/CMakeCache.txt" |
  grep -v ^REMORA_CUDA:; then
  echo "The client looked for a package that it does not need" >&2
  exit 1
fi
cmake --build "$work/build" -j "${JOBS:-$(nproc)}" --target remora-example

exec {ready}< <(exec "$build/bin/remora-server" --listen 127.0.0.1:0 --cells 262144)
server=$!
read -r _ _ address <&"$ready"
timeout 120 "$work/build/remora-example" "$address" "$work/floor.ppm" 3
lit=$(tail -n +4 "$work/floor.ppm" | tr -d '\0' | wc -c)
echo "$lit of the picture's bytes are lit"
((lit > 1000))
