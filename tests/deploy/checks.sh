# shellcheck shell=bash
# What the tests of the packages, the image and the proxy share.

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Repeats a command until it succeeds. The limit only ends a test that has failed.
await() {
  local deadline_s=$((SECONDS + 300))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline_s)) || { "$@" || fail "waited in vain for: $*"; }
    sleep 0.5
  done
}

# expect_near WHAT VALUE EXPECTED: to within 6%, which is six times a settled cell's error.
expect_near() {
  echo "$1: $2, expected $3"
  awk -v value="$2" -v expected="$3" \
    'BEGIN { exit !(value > 0.94 * expected && value < 1.06 * expected) }' || fail "$1"
}

# expect_box NITS COMMAND...: probes the floor of box.gltf with a command such as `remora probe
# ADDRESS`. In a closed room whose walls have albedo 1/2 and emit L nits, the irradiance is 2πL.
expect_box() {
  local lux
  lux=$(printf 'x,y,z,nx,ny,nz\n0,-0.5,0,0,1,0\n' | "${@:2}" --points - --timeout 300 |
    awk -F , 'NR == 1 { while ($++green != "g" && green < NF); } NR == 2 { print $green }')
  expect_near "Lux on the floor, by ${*:2}" "$lux" "$(awk "BEGIN { print 6.2832 * $1 }")"
}

# expect_picture_of_box FILE COMMAND...: the walls show 20 nits, half of them by indirect light. At
# EV 6 middle grey, 0.18, is 8 nits. So they are 0.45, which is 179 in sRGB.
expect_picture_of_box() {
  "${@:2}" --size 32x18 --eye 0,0,0 --target 0,0,1 --ev 6 --tone-map linear --timeout 300
  expect_near "The picture's mean" "$(pngtopnm "$1" | pamsumm -mean -brief)" 179
}
