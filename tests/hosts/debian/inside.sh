#!/usr/bin/env bash
# Uses the packages as their users would, in the root that boot.sh makes. Each step installs only
# what it needs, without recommendations, so that a dependency which a package fails to name shows.
set -euo pipefail
cd /test
# shellcheck source=/dev/null
source checks.sh
export DEBIAN_FRONTEND=noninteractive DEBCONF_NOWARNINGS=yes
address=127.0.0.1:7400
for_pictures=(mesa-vulkan-drivers netpbm)
for_programs=(g++ cmake make pkgconf)
coarse=(--server-flag=--cells=65536 --server-flag=--cell-size=0.25) # The box settles sooner.

apt_get() { apt-get -qq -y --no-install-recommends -o Dpkg::Use-Pty=0 "$@" >/dev/null; }
main_pid() { systemctl show --value --property MainPID remora; }
# Prints the head of the web port's answer for a path.
fetch() { { printf 'HEAD %s HTTP/1.0\r\nHost: localhost\r\n\r\n' "$1" >&0 && cat; } <>/dev/tcp/127.0.0.1/7402; }

serve_the_built_in_scene() {
  apt_get install ./remora-server_*.deb
  remora-server --version
  if systemctl --quiet is-enabled remora; then fail "Installing enabled the service"; fi
  systemd-analyze verify remora.service
  systemctl enable --now remora
  apt_get install ./remora-tools_*.deb ./libremora{,-server}[0-9]*.deb
  await remora worlds $address
  [[ $(stat -c %U "/proc/$(main_pid)") == remora ]] || fail "The server does not run as remora"
  [[ $(fetch /page.js) == "HTTP/1."?" 200"* ]] || fail "The service does not serve its page"
  [[ $(remora share $address) == http://127.0.0.1:7402/#* ]] || fail "The link is not to the page"
  [[ -s /usr/share/remora/remora-blender.zip ]] || fail "The tools lack the Blender add-on"
  apt_get install "${for_pictures[@]}"
  remora render $address --size 480x270 --timeout 10 --out built-in.png
}

serve_the_box() {
  install -D -m 644 box.gltf /srv/scenes/box.gltf
  printf '[worlds.default]\nscene = "/srv/scenes/box.gltf"\ncells = 65536\ncell-size = 0.25\n' \
    >/etc/remora/worlds.toml
  systemctl restart remora
  await remora worlds $address
  expect_box 10 remora probe $address
  expect_picture_of_box box.png remora render $address --out box.png
}

light_without_the_service() {
  expect_box 10 remora probe box.gltf "${coarse[@]}"
  remora-bake box.gltf --cells 65536 --cell-size 0.25 --out box.remora
  expect_box 10 remora probe box.remora
}

# The example draws for as long as it is told, so it gets longer until the light is there.
expect_lit_floor() {
  local seconds
  for seconds in 1 4 16 64; do
    "$1" $address floor.ppm $seconds
    (($(tail -n +4 floor.ppm | tr -d '\0' | wc -c) < 1000)) || return 0
  done
  fail "The picture of $1 stayed dark"
}

build_programs() {
  local flags
  apt_get install ./libremora-dev_*.deb "${for_programs[@]}"
  cmake -S examples -B by-cmake --log-level=WARNING
  cmake --build by-cmake --target remora-example
  expect_lit_floor by-cmake/remora-example

  glslc --target-env=vulkan1.1 -mfmt=num -I "$(pkg-config --variable shaderdir remora)" \
    examples/floor.comp -o floor.comp.inc
  read -ra flags < <(pkg-config --cflags --libs remora vulkan)
  g++ -std=c++20 -I . examples/main.cc "${flags[@]}" -o by-pkg-config
  expect_lit_floor ./by-pkg-config

  read -ra flags < <(pkg-config --cflags --libs remora-server)
  gcc -x c - "${flags[@]}" -o own-server <<'END'
#include <remora/remora_server.h>
int main(void) {
  const char* arguments[] = {"box.gltf", "--cells=1024"};
  RemoraServer* server;
  return remora_server_start(arguments, 2, &server) || remora_server_stop(server);
}
END
  ./own-server
}

keep_an_edit() {
  local before
  remora edit $address --material Glow --emission 30,30,30
  before=$(main_pid)
  apt_get install --reinstall ./remora-server_*.deb
  [[ $(main_pid) != "$before" ]] || fail "An upgrade left the old server running"
  await remora worlds $address
  expect_box 30 remora probe $address

  cp /etc/remora/worlds.toml .
  apt_get purge remora-server
  [[ $(main_pid) == 0 ]] || fail "A purge left the server running"
  [[ -z $(find /etc -name 'remora*') ]] || fail "A purge left files in /etc"
  apt_get install ./remora-server_*.deb
  cp worlds.toml /etc/remora
  systemctl start remora
  await remora worlds $address
  expect_box 30 remora probe $address
}

# With the second set of flags in /etc/default/remora.
serve_other_machines() {
  apt_get install openssl
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=remora \
    -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt 2>/dev/null
  export REMORA_TOKEN=secret-of-a-viewer
  printf '[[token]]\nsecret = "%s"\nrole = "viewer"\nworlds = ["*"]\n' $REMORA_TOKEN >tokens.toml
  install -m 0640 -g remora tokens.toml tls.crt tls.key /etc/remora/
  sed -i '/^#REMORA_FLAGS/,$ s/^#//; s/--backend cuda/--backend cpu/' /etc/default/remora
  systemctl restart remora
  await remora worlds $address --tls-ca tls.crt
  expect_box 30 remora probe $address --tls-ca tls.crt
}

if [[ $1 == download ]]; then
  apt_get install --download-only ./*.deb "${for_pictures[@]}" "${for_programs[@]}" openssl
  exit
fi
for step in serve_the_built_in_scene serve_the_box light_without_the_service build_programs \
  keep_an_edit serve_other_machines; do
  echo "=== $step, at $SECONDS s"
  $step
done
