# shellcheck shell=bash
# Sourced in the repository's root. Makes a scratch project, with the plug-in in addons/remora,
# this folder in tests/ and the demo in demo/, and defines how Godot is started in it.
#
#   REMORA_ADDON   the plug-in's folder; by default the one that `./run godot` has built
#   REMORA_BIN     the folder of remora, remora-server and remora-bake
#   REMORA_SCENES  the scenes with known answers; tests that need them are skipped without
#   GODOT          a Godot of your own

godot=${GODOT:-$(tests/hosts/godot/install.sh)}
REMORA_BIN=$(realpath "${REMORA_BIN:-${BUILD_DIR:-build}/bin}")
REMORA_SCENES=$(realpath -m "${REMORA_SCENES:-../shared/scenes}")
REMORA_OUT=$PWD/out/godot
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
project=$scratch/project
export REMORA_BIN REMORA_SCENES REMORA_OUT

mkdir -p "$project/addons" "$REMORA_OUT"
cp -r tests/hosts/godot "$project/tests"
mv "$project/tests/harness/project.godot" "$project"
cp -rL "${REMORA_ADDON:-build-small/linux/remora-godot/addons/remora}" "$project/addons/remora"
mkdir "$project/demo"
cp client/godot/demo/*.{gd,tscn} "$project/demo"

# Runs Godot for at most `limit_s` seconds, on a screen of its own and with a fresh profile.
# Only its compiled shaders are kept. It fails if Godot reports an error outside a test, since the
# harness judges only those inside one.
in_godot() {
  local log=$scratch/godot.log status=0
  env -u WAYLAND_DISPLAY TMPDIR="$scratch" XDG_CONFIG_HOME="$scratch/config" \
    XDG_DATA_HOME="${XDG_CACHE_HOME:-$HOME/.cache}/remora/godot/data" \
    xvfb-run -a -s '-screen 0 1280x720x24' timeout --foreground --kill-after=5 "${limit_s:-900}" \
    "$godot" --path "$project" --audio-driver Dummy --no-header "$@" 2>&1 | tee "$log" || status=$?
  ((status == 0)) || { echo "Godot ended with status $status." >&2 && return 1; }
  if sed -E '/^RUN /,/^(PASSED|FAILED|SKIPPED) /d' "$log" | grep -E '^[A-Z ]*ERROR:' >&2; then
    echo "Godot reported the errors above." >&2
    return 1
  fi
}

# What the editor does on opening a project: it finds the named classes.
import_project() {
  # Godot 4.6 crashes at the end of a headless import that has found a new extension.
  mkdir -p "$project/.godot"
  find "$project/addons" -name '*.gdextension' -printf 'res://addons/%P\n' \
    >"$project/.godot/extension_list.cfg"
  in_godot --headless --import >"$scratch/import.log" || { cat "$scratch/import.log" && return 1; }
}
