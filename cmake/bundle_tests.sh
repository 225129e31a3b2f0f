#!/usr/bin/env bash
# Runs every test program of a bundle, in which this file is remora/run-tests. Arguments go to each
# of them. REMORA_SCENES names the folder of the reference scenes.
set -uo pipefail
bundle=$(dirname "$(realpath "$0")")
export VK_LAYER_PATH=$bundle/layers
REMORA_SCENES=$(realpath -m "${REMORA_SCENES:-../shared/scenes}")
export REMORA_SCENES
# Tests read their fixtures from a checkout if they start in one, else from the bundle's copy.
[[ -d tests/support ]] || cd "$bundle" || exit

passed=0
failed=()
for program in "$bundle"/bin/*test*; do
  echo "=== ${program##*/}"
  if "$program" "$@"; then ((++passed)); else failed+=("${program##*/}"); fi
done
((${#failed[@]} == 0)) || echo "Failed: ${failed[*]}"
echo "$passed passed, ${#failed[@]} failed"
((${#failed[@]} == 0))
