#!/usr/bin/env bash
# boot.sh PICTURE PACKAGE...: runs inside.sh in a fresh root, under that root's own systemd.
set -euo pipefail
# shellcheck source=/dev/null
source tests/deploy/checks.sh
picture=$1
work=$(mktemp -d -p /var/tmp)
root=$work/root
container=
finish() {
  if [[ -n $container ]] && kill "$container"; then wait "$container" || true; fi
  rm -rf --one-file-system "$work"
}
trap finish EXIT
chmod a+x "$work" # apt downloads as a user of its own.

tests/deploy/make_root.sh "$root" systemd
mkdir "$root/test"
cp -r "${@:2}" client/examples tests/deploy/{box.gltf,checks.sh} tests/hosts/debian/inside.sh \
  "$root/test"

# These need no systemd outside the container.
nspawn=(systemd-nspawn --quiet --directory "$root" --machine "remora-$$" --register=no --keep-unit)
"${nspawn[@]}" --pipe --resolv-conf=replace-host /test/inside.sh download
# An orderly shutdown would wait for ever on a test that was interrupted.
"${nspawn[@]}" --boot --private-network --console=passive --kill-signal=SIGKILL \
  &>"$work/boot.log" &
container=$!

inside() {
  local init
  init=$(pgrep --parent "$container" --exact systemd) &&
    nsenter --target "$init" --all env -i PATH=/usr/sbin:/usr/bin HOME=/root "$@"
}
if ! (await inside systemctl is-active multi-user.target); then
  cat "$work/boot.log"
  exit 1
fi
if ! inside /test/inside.sh test; then
  inside journalctl --unit remora --no-pager --lines 50
  exit 1
fi
cp --no-preserve=ownership "$root/test/built-in.png" "$picture"
echo "The packages passed. $picture shows what they rendered."
