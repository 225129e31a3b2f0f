#!/usr/bin/env bash
# Checks all GDScript, and runs the tests with programs that are built already (see project.sh).
#
#   test.sh [NAME...]   NAME is `light` for light_test.gd, or `light.wall` for those of its tests
#                       whose names hold "wall". `check` runs no tests. `compare` measures Godot's
#                       SDFGI and VoxelGI beside Remora, which is slow and not run by default.
#
# A test file is NAME_test.gd in this folder, a @tool that extends harness/test.gd. One whose NAME
# ends in `editor` runs in the editor. Pictures and the servers' logs go to out/godot/.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../../.."
# shellcheck source=tests/hosts/godot/project.sh
source tests/hosts/godot/project.sh

names=("$@")
(($#)) || mapfile -t names < <(basename -s _test.gd tests/hosts/godot/*_test.gd)
in_game=() in_editor=()
for name in "${names[@]}"; do
  case ${name%%.*} in
    check) ;;
    compare) in_game+=(compare/units compare/two_rooms compare/sponza) ;;
    *editor) in_editor+=("$name") ;;
    *) in_game+=("$name") ;;
  esac
done

if [[ ${in_game[*]} == *compare/* ]]; then
  limit_s=7200
  # By default lavapipe filters 8-bit textures in 8 bits, which no GPU does. SDFGI is black then.
  export GALLIVM_PERF=no_aos_sampling
fi

status=0
import_project
in_godot --headless --script tests/harness/check.gd || status=1
if ((${#in_game[@]})); then
  in_godot tests/harness/runner.tscn -- "${in_game[@]}" || status=1
fi
if ((${#in_editor[@]})); then
  in_godot --editor -- "${in_editor[@]}" || status=1
fi
exit "$status"
