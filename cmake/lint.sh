#!/usr/bin/env bash
# `./run lint [PATH...]`: checks the files under the paths, and the targets that compile them.
set -euo pipefail
root=$(pwd -P)
lint_dir=$BUILD_DIR/lint
status=0

mapfile -t files < <(git ls-files --cached --others --exclude-standard -- "$@")
matching() { printf '%s\n' "${files[@]}" | grep -E "$1" || true; }
((${#files[@]})) || { echo "No files under $*" >&2 && exit 2; }

matching '\.(c|cc|h|cu|cuh)$' | xargs -r -d '\n' clang-format-14 --dry-run --Werror || status=1
matching '(^|/)run$|\.sh$' | xargs -r -d '\n' shellcheck || status=1
matching '\.py$' | xargs -r -d '\n' flake8 --max-line-length=100 || status=1
matching '\.py$' | xargs -r -d '\n' mypy --strict --ignore-missing-imports \
  --cache-dir="$lint_dir/mypy" || status=1
if [[ -n $(matching '^client/web/') ]]; then
  (cd client/web && npm run -s setup && npm run -s generate && npm run -s lint) || status=1
fi
[[ -n $(matching '\.(c|cc)$') ]] || exit "$status"

# The extension's header comes from Godot, which only Debian can fetch.
godot=
if [[ -n $(matching '^client/godot/.*\.cc$') ]] &&
  ! godot=${GODOT:-$(tests/hosts/godot/install.sh)}; then
  echo "Without Godot, clang-tidy leaves out client/godot." >&2
  mapfile -t files < <(printf '%s\n' "${files[@]}" | grep -v '^client/godot/')
  [[ -n $(matching '\.(c|cc)$') ]] || exit "$status"
fi

# clang-tidy spends nearly all its time in third-party headers. In a unity build it reads them once
# for each target rather than for each file. CUDA's shared headers are seen by the CPU back end.
cmake -S "$root" -B "$lint_dir" -G Ninja --log-level=ERROR -DREMORA_CUDA=OFF -DREMORA_WERROR=ON \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DREMORA_GODOT="$godot" >/dev/null
# Only the generated headers are built.
ninja -C "$lint_dir" -t targets all |
  sed -nE 's/^([^/].*(\.inc|\.pb\.h|gdextension_interface\.h)): .*/\1/p' |
  xargs -d '\n' ninja -C "$lint_dir" -j "$JOBS" --quiet

# Prints the translation units that hold the sources, those with the most sources first. A source
# that this configuration leaves out, such as a fuzzer, is its own unit, with a neighbour's flags.
units() {
  local source all
  mapfile -t all < <(sed -nE 's|^ *"file": "(.*/Unity/.*)",?$|\1|p' "$lint_dir/compile_commands.json")
  matching '\.(c|cc)$' | while read -r source; do
    grep -lF "\"$root/$source\"" "${all[@]}" || echo "$root/$source"
  done | sort | uniq -c | sort -rn | sed -E 's/^ *[0-9]+ //'
}

# shellcheck disable=SC2317 # xargs calls it.
tidy() {
  local output start=$SECONDS result=0
  output=$(clang-tidy -p "$lint_dir" --quiet --config-file=.clang-tidy \
    --header-filter="^$root/(client|kernels|proto|server|shaders|tests)/" "$1" 2>&1) || result=1
  echo "clang-tidy $(sed -E "s|.*/([^/]+)\.dir/Unity/.*|\1|; s|^$root/||" <<<"$1"):" \
    "$((SECONDS - start)) s"
  ((result == 0)) || echo "$output"
  return "$result"
}
export -f tidy
export root lint_dir
# shellcheck disable=SC2016 # The inner shell expands it.
units | xargs -r -d '\n' -n 1 -P "$JOBS" bash -c 'tidy "$1"' - || status=1
exit "$status"
