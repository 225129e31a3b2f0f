#!/usr/bin/env bash
# `check.sh TARGET`: checks what `./run small TARGET` gave, against servers of the default build.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../../..")
target=$1
kit=$root/build-small/$target/remora-small
bin=$(realpath "${REMORA_BIN:-${BUILD_DIR:-build}/bin}")
box=$root/tests/deploy/box.gltf # Closed, of albedo 0.5, and glowing with 10 cd/m².
export LC_ALL=C.UTF-8
unset REMORA_TOKEN

started=()
scratch=$(mktemp -d)
finish() {
  if ((${#started[@]})); then kill "${started[@]}" && wait "${started[@]}"; fi 2>/dev/null || true
  [[ $target != windows ]] || wineserver -k || true
  rm -r "$scratch"
}
trap finish EXIT
cd "$scratch"

tools='' exe='' emulator=() library=$kit/lib/libremora-small.so
system_libraries='lib(c|m|dl|pthread)\.so\.[0-9]+|ld-linux.*'
case $target in
  aarch64) tools=aarch64-linux-gnu- emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu) ;;
  windows)
    tools=x86_64-w64-mingw32- exe=.exe emulator=(wine) library=$kit/bin/remora-small.dll
    system_libraries='(advapi32|bcrypt|crypt32|dbghelp|kernel32|msvcrt|mswsock|user32|ws2_32)\.dll'
    export WINEPREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/remora/small/wine WINEPATH=$kit/bin
    export WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    # Wine's services would otherwise start anew for each program, and hold its output open.
    mkdir -p "$WINEPREFIX" && wineserver -p && wineboot >/dev/null 2>&1
    ;;
esac

fail() { echo "FAILED: $*" >&2 && exit 1; }
step() { echo "== $target, at $SECONDS s: $*"; }
run() { timeout 200 "${emulator[@]}" "$1$exe" "${@:2}"; }
remora() { run "$kit/bin/remora" "$@"; }

# Starts a program that names its address at the end of its line number $1, and sets `address`.
start() {
  local line output i
  exec {output}< <(exec "${@:2}")
  started+=($!)
  for ((i = 0; i < $1; ++i)); do read -r line <&"$output"; done
  address=${line##*//} address=${address%/}
}

serve() {
  start 2 "$bin/remora-server" "$box" --listen 127.0.0.1:0 --web 127.0.0.1:0 --backend cpu \
    --cell-size 0.25 --cells 16384 --log-level error "$@"
}

# Each of the $1 numbers on stdin must be within 2% of the light in a box that glows with $2 cd/m².
expect_light() {
  awk -v count="$1" -v nits="$2" 'BEGIN { lux = 3.14159265 * nits / (1 - 0.5) }
    { for (i = 1; i <= NF; ++i) { ++read; error = $i ~ /^[0-9]/ ? $i / lux - 1 : 1
                                  if (error ^ 2 > worst ^ 2) worst = error } }
    END { printf "%d numbers, at worst %+.2f%% from %.2f lux\n", read, 100 * worst, lux
          exit read != count || worst ^ 2 > 0.02 ^ 2 }' || fail "that is not the closed-form answer"
}

probe() { remora probe --points - --timeout 150 "$@" <walls.csv >readings.csv 2>complaints; }
light_columns() { tail -n +2 | cut -d, -f7- | tr , ' '; }

# Prints the light on each of the six walls. A mismatch would be among the complaints.
read_walls() {
  if ! probe "$@" || [[ -s complaints ]]; then fail "$(<complaints)"; fi
  ! grep -q $'\r' readings.csv || fail "the readings have other line ends than on Linux"
  light_columns <readings.csv
}

# A file has each wall with 1% of noise, and in steps of 1%. So their mean must be the closed form,
# and each must be what the full remora reads there with Vulkan, to a step of a cell's 16-bit floats.
expect_baked_walls() {
  read_walls "$@" >baked.txt
  awk '{ r += $1; g += $2; b += $3 } END { print r / 6, g / 6, b / 6 }' baked.txt | expect_light 3 10
  "$bin/remora" probe --points walls.csv --timeout 150 "$@" | light_columns >full.txt
  paste -d' ' baked.txt full.txt |
    awk '{ for (i = 1; i <= 3; ++i) alike += ($i / $(i + 3) - 1) ^ 2 < 0.001 ^ 2 }
      END { exit alike != 18 }' || fail "the full remora differs: $(paste baked.txt full.txt)"
}

exports() {
  if [[ $target == windows ]]; then
    "${tools}objdump" -p "$library" | sed -n '/Ordinal\/Name Pointer/,/^$/s/.*\] \(.*\)$/\1/p' |
      grep -vx Table
  else
    "${tools}nm" -DC --defined-only "$library" | sed -n 's/^[^ ]* [^A] \([^@]*\).*/\1/p'
  fi
}

bytes=$(stat -c %s "$library")
step "the library has $bytes bytes"
((bytes <= 8000000)) || fail "that is more than 8 MB"

for file in "$library" "$kit/bin/remora$exe"; do
  needed=$("${tools}objdump" -p "$file" | sed -nE 's/^\s*(NEEDED|DLL Name:)\s+//p')
  step "${file##*/} needs ${needed//$'\n'/ }"
  ! grep -ivxE "$system_libraries" <<<"$needed" || fail "those are not the system's own"
done

step "it exports all of the C API, and nothing but Remora's"
diff <(grep -ohE '\bremora_[a-z0-9_]+\(' "$root"/client/include/remora/*.h |
  grep -v ^remora_server_ | tr -d '(' | sort -u) <(exports | grep -vE '^remora::[A-Z]' | sort) ||
  fail "the exports differ"

printf '%s\n' x,y,z,nx,ny,nz -0.5,0,0,1,0,0 0.5,0,0,-1,0,0 0,-0.5,0,0,1,0 0,0.5,0,0,-1,0 \
  0,0,-0.5,0,0,1 0,0,0.5,0,0,-1 >walls.csv

step "the example joins, edits and reads"
serve
run "$kit/bin/remora-host-example" "$address" 30 0 -0.5 0 >example.txt
grep ^before: example.txt | cut -d' ' -f2-4 | expect_light 3 10
grep ^after: example.txt | cut -d' ' -f2-4 | expect_light 3 30

step "remora edits and probes, with no mismatch"
remora edit "$address" --material Glow --emission 20,20,20
read_walls "$address" | expect_light 18 20
remora stats "$address" | grep -E '^revision +2$'
remora worlds "$address" | grep default

step "a wrong checksum is reported"
start 1 /usr/bin/python3 -B "$here/spoil_checksum.py" "$address"
probe "$address" || true # It is only a warning if the client has repaired it by the end.
grep -E "differ(s|ed) from the server's" complaints || fail "the mismatch went unnoticed"

step "the same over TLS, which refuses a stranger's certificate"
mkdir 'свет 光'
for name in 'свет 光/tls' stranger; do
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=remora -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$name.key" -out "$name.crt" 2>/dev/null
done
serve --tls-cert 'свет 光/tls.crt' --tls-key 'свет 光/tls.key'
remora edit "$address" --tls-ca 'свет 光/tls.crt' --material Glow --emission 5,5,5
read_walls "$address" --tls-ca 'свет 光/tls.crt' | expect_light 18 5
! remora stats "$address" --tls-ca stranger.crt 2>refusal || fail "it trusted a stranger"
grep "not trusted" refusal || fail "$(<refusal)"

step "remora probes a baked file, at a path that is not ASCII"
"$bin/remora-bake" "$box" --out 'свет 光/box.remora' --backend cpu --cell-size 0.5 --cells 16384 \
  >bake.log 2>&1 || fail "$(<bake.log)"
expect_baked_walls 'свет 光/box.remora' --eye 0,0,0
expect_baked_walls 'свет 光/box.remora'
printf '%s\n' x,y,z,nx,ny,nz,dx,dy,dz,roughness 0,-0.5,0,0,1,0,1,2,0,0.3 >mirror.csv
remora probe 'свет 光/box.remora' --reflections --points mirror.csv |
  awk -F, 'NR > 1 { for (i = 11; i <= 13; ++i) print 3.14159265 * $i }' | expect_light 3 10

step "a program of our own builds against the files, and uses them"
compiler=${tools}gcc${exe:+-posix}
"$compiler" -std=c11 -Wall -Werror -pthread "$here/visitor.c" -o "visitor$exe" -I "$kit/include" \
  -L "$kit/lib" -lremora-small -Wl,-rpath,"$kit/lib" ${exe:+-Wl,-Bstatic -lpthread}
echo old >'свет 光/edits.json'
run ./visitor "$address" >visit.txt
paste -d' ' <(sed -n 3p baked.txt) <(grep ^baked: visit.txt | cut -d' ' -f2-4) |
  awk '{ exit NF != 6 || ($1 - $4) ^ 2 + ($2 - $5) ^ 2 + ($3 - $6) ^ 2 > 1e-8 }' ||
  fail "it reads the baked floor otherwise than remora probe: $(<visit.txt)"
grep ^served: visit.txt | cut -d' ' -f2-4 | expect_light 3 40
grep -q setMaterial 'свет 光/edits.json' || fail "the edits did not replace the old file"
[[ -z $(find . -name '*.tmp') ]] || fail "a draft was left behind"

if [[ $target == windows ]]; then
  step "the system's own words come as UTF-8"
  kill "${started[-1]}"
  while kill -0 "${started[-1]}" 2>/dev/null; do sleep 0.1; done
  unset 'started[-1]'
  timeout 200 env LC_ALL=ru_RU.UTF-8 wine visitor.exe --stopped "$address" >words.txt
  cat words.txt
  iconv -f UTF-8 -t UTF-8 words.txt | grep -qP '\p{Cyrillic}' || fail "that is not Russian in UTF-8"

  step "thread_local objects outlive their destructors"
  "${tools}g++-posix" -static -Wl,--wrap=free -o thread_exit.exe \
    "$root/tests/hosts/windows/thread_exit_test.cc" "$root/proto/mingw/thread_exit.cc"
  run ./thread_exit || fail "they don't"
fi
step passed
