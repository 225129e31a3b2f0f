#!/usr/bin/env bash
# Builds the example outside the checkout, as another project would, and has it draw streamed light.
#
#   build_example.sh installed BUILD_DIR   against what `cmake --install` gives
#   build_example.sh fetched BUILD_DIR     through FetchContent, from a local git URL
set -euo pipefail
usage="Usage: build_example.sh installed|fetched BUILD_DIR"
root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "${2:?$usage}")
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

# The libraries export every C function of their headers and the C++ API, and no Impl.
check_exports() {
  local exports name
  exports=$(nm -DC --defined-only "$1"/lib*/libremora{,-server}.so)
  for name in $(grep -ohE '\bremora_[a-z_]+\(' "$1"/include/remora/*.h | tr -d '(') \
    remora::{Client::Open,{,Host}Mirror::Create,AssetLoader::Fetch,Ticket::Wait,SaveEdits,ListWorlds,{Create,Remove}World}; do
    grep -qw "$name" <<<"$exports" || fail "The library does not export $name"
  done
  if grep -E ' remora::[A-Za-z]+::Impl::' <<<"$exports"; then fail "The library exports an Impl"; fi
}

install_package() {
  local prefix=$work/prefix program
  cmake --install "$build" --prefix "$work/staged"
  mv "$work/staged" "$prefix" # The package must not depend on where it was installed.
  for program in remora remora-server remora-bake; do "$prefix/bin/$program" --version; done
  if c++ -std=c++20 -M -I "$prefix/include" -x c++ "$prefix"/include/remora/{client,host_mirror,remora_host}.h |
    grep -E 'grpc|protobuf|absl|vulkan'; then
    fail "The streaming half's headers include a dependency"
  fi
  if ldd "$prefix"/lib*/libremora.so | grep -E 'vulkan|cuda|embree|tbb|draco'; then
    fail "The library links what it must not"
  fi
  check_exports "$prefix"
  echo '{"asset": {"version": "2.0"}}' >"$work/nothing.gltf"
  "$prefix/bin/remora" render "$work/nothing.gltf" --server-flag=--cells=65536 --size 16x9 \
    --timeout 0 --out "$work/nothing.png"
  options=("-DCMAKE_PREFIX_PATH=$prefix")
}

# The repository has the working tree's files, and none of the server's.
publish_repository() {
  local repository=$work/remora
  git init -q -b main "$repository"
  tar -cC "$root" --exclude=node_modules CMakeLists.txt LICENSE client cmake proto shaders |
    tar -xC "$repository"
  git -C "$repository" add .
  git -C "$repository" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false \
    commit -qm "The client"
  options=("-DREMORA_GIT_URL=file://$repository" -DCMAKE_UNITY_BUILD=ON) # In half the time.
}

case $1 in
  installed) install_package ;;
  fetched) publish_repository ;;
  *) fail "$usage" ;;
esac
cp -r "$root/client/examples" "$work/source"
cat >>"$work/source/CMakeLists.txt" <<'END'
file(WRITE ${CMAKE_BINARY_DIR}/shader_folders "${REMORA_SHADER_DIR}\n${REMORA_TRANSLATED_DIR}\n")
END
cmake -S "$work/source" -B "$work/build" -G Ninja "${options[@]}"
if grep -iE '^[^/#=]*(embree|cuda|draco|gltf|meshopt|glfw|imgui)' "$work/build/CMakeCache.txt" |
  grep -v ^REMORA_CUDA:; then
  fail "The client looked for a package that it does not need"
fi
cmake --build "$work/build" -j "${JOBS:-$(nproc)}" --target remora-example remora-host-example
mapfile -t folders <"$work/build/shader_folders"
ls "${folders[0]}"/remora.glsl "${folders[1]}"/remora.{hlsl,metal,wgsl}

exec {ready}< <(exec "$build/bin/remora-server" --listen 127.0.0.1:0 --cells 262144)
server=$!
read -r _ _ address <&"$ready"
# The example draws for as long as it is told, so it gets longer until the light is there.
for seconds in 2 4 8 16 32 64 128 256; do
  timeout 600 "$work/build/remora-example" "$address" "$work/floor.ppm" "$seconds"
  lit=$(tail -n +4 "$work/floor.ppm" | tr -d '\0' | wc -c)
  echo "After $seconds s, $lit of the picture's bytes are lit"
  ((lit < 10000)) || exit 0
done
fail "The picture stayed dark"
