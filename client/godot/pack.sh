#!/usr/bin/env bash
# `./run godot TARGET`: builds the plug-in on the small library that is in build-small/TARGET. That
# folder's remora-godot, and a zip of it, then hold addons/remora.
set -euo pipefail
target=$1
build=build-small/$target
kit=$build/remora-godot
zip=$PWD/$kit-$target.zip

godot=$(command -v "${GODOT:-$(tests/hosts/godot/install.sh)}")
cmake -B "$build" -S . --log-level=WARNING -DREMORA_GODOT="$(realpath -s "$godot")" >/dev/null
ninja -C "$build" -j "$JOBS" remora_godot

rm -rf "$kit" "$zip"
cmake --install "$build" --component godot --prefix "$kit" --strip >/dev/null
cp -r "$build/remora-small/share/doc/remora/licenses" "$kit/addons/remora/bin/"
cmake -E chdir "$kit" cmake -E tar cf "$zip" --format=zip addons
echo "Wrote $kit and $kit-$target.zip"
