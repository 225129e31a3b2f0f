#!/usr/bin/env bash
# Builds deploy/Dockerfile with buildah, and has the image light a scene. It needs root and a CUDA
# toolkit, but no image registry: a fresh root and this machine's toolkit stand in for the two base
# images. It shares this machine's compiler cache, which hits if you give it the CMAKE_ARGS of your
# own build, and if this machine's packages are up to date.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
# shellcheck source=/dev/null
source tests/deploy/checks.sh
./run install-packages image
toolkit=$(realpath "${CUDA_HOME:-/usr/local/cuda}")
work=$(mktemp -d -p /var/tmp)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod a+x "$work"
export BUILDAH_ISOLATION=chroot
buildah=(buildah --storage-driver vfs --root "$work/images" --runroot "$work/run")

# make_image NAME COMMAND...: the command gets the image's empty root as its last argument.
make_image() {
  local container
  container=$("${buildah[@]}" from scratch)
  "${@:2}" "$("${buildah[@]}" mount "$container")"
  "${buildah[@]}" config --env "LANG=${LANG:-}" "$container" # It is part of the cache's keys.
  "${buildah[@]}" commit --quiet --rm "$container" "$1" >/dev/null
}
# The toolkit's libraries are gigabytes, of which the server links one.
copy_toolkit() {
  mkdir -p "$1/cuda/lib64"
  cp -aL "$toolkit"/{bin,include,nvvm} "$1/cuda"
  cp -a "$toolkit"/lib64/lib{cudart,cudadevrt,culibos}* "$1/cuda/lib64"
  ln -s lib64 "$1/cuda/lib"
}
make_image base tests/deploy/make_root.sh
make_image toolkit copy_toolkit

"${buildah[@]}" build --file deploy/Dockerfile --tag remora --pull-never \
  --volume "$(ccache --get-config cache_dir):/root/.cache/ccache" \
  --build-arg BASE_IMAGE=localhost/base --build-arg CUDA_IMAGE=localhost/toolkit \
  --build-arg CUDA_FOLDER=/cuda --build-arg "SOURCE_FOLDER=$PWD" \
  --build-arg "CMAKE_ARGS=${CMAKE_ARGS:-}" --build-arg "JOBS=${JOBS:-}" .

container=$("${buildah[@]}" from remora)
root=$("${buildah[@]}" mount "$container")
echo "The image holds $(du -sm "$root" | cut -f 1) MB."
install -D -m 644 tests/deploy/box.gltf "$root/scenes/box.gltf"
inside() { "${buildah[@]}" run "$container" -- "$@"; }
[[ $(inside id -u) == 10001 ]] || fail "The image does not run as the chart's user"
grep -q 'sm_90' "$root/usr/bin/remora-server" || fail "The server has no CUDA kernels"

# `buildah run` leaves out the entry point, and passes on no signal that a server could stop by.
entry=$("${buildah[@]}" inspect --format '{{index .OCIv1.Config.Entrypoint 0}}' remora)
serve() {
  # shellcheck disable=SC2016 # The inner shell expands them.
  exec {ready}< <(inside sh -c 'echo $$ && exec "$@"' - "$entry" /scenes/box.gltf \
    --listen 127.0.0.1:0 --cells 65536 --cell-size 0.25 --cache-folder /var/lib/remora)
  runner=$!
  read -r server <&"$ready"
  read -r _ _ address <&"$ready"
}
stop() { kill "$server" && wait "$runner"; }
serve
trap 'stop || true; rm -rf --one-file-system "$work"' EXIT
expect_box 10 inside remora probe "$address"
expect_picture_of_box "$root/var/lib/remora/box.png" inside remora render "$address" --out box.png
inside remora edit "$address" --material Glow --emission 30,30,30
stop
serve
expect_box 30 inside remora probe "$address"
echo "The image passed."
