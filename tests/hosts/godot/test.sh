#!/usr/bin/env bash
# Checks all GDScript, and runs the tests with programs that are built already (see project.sh).
#
#   test.sh [NAME...]   NAME is `light` for light_test.gd, or `light.wall` for those of its tests
#                       whose names hold "wall". `check` runs no tests.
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
    *editor) in_editor+=("$name") ;;
    *) in_game+=("$name") ;;
  esac
done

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
