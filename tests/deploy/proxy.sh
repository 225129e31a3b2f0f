#!/usr/bin/env bash
# Holds silent streams through deploy/haproxy.cfg, and cuts the links of others. Beside it runs a
# proxy without the settings that each case needs, which must fail that case. It takes two minutes,
# and needs root for its network namespaces.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
# shellcheck source=/dev/null
source tests/deploy/checks.sh
if [[ ${1:-} != isolated ]]; then
  ./run install-packages proxy
  ./run build remora-server remora_cli
  exec unshare --net tests/deploy/proxy.sh isolated
fi
PATH=$(realpath "${BUILD_DIR:-build}")/bin:$PATH
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -r "$work"' EXIT
# Longer than the 40 s in which a dead link is found, and than all times between pings.
silence_s=60

# A second host, whose link can be cut.
unshare --net sleep 3600 &
far=$!
is_apart() { [[ $(readlink "/proc/$far/ns/net") != "$(readlink /proc/self/ns/net)" ]]; }
await is_apart
ip link set lo up
ip link add near type veth peer far netns $far
ip address add 192.0.2.1/24 dev near
ip link set near up
nsenter --target $far --net sh -c 'ip address add 192.0.2.2/24 dev far && ip link set far up'

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=remora \
  -addext subjectAltName=DNS:remora -keyout "$work/tls.crt.key" -out "$work/tls.crt" 2>/dev/null
tls=(--tls-ca "$work/tls.crt" --tls-name remora)
printf '[worlds.%s]\n' default dead-shipped dead-plain >"$work/worlds.toml"
remora-server --config "$work/worlds.toml" --no-trace --empty --cells 1024 --log-level warning \
  --tls-cert "$work/tls.crt" --tls-key "$work/tls.crt.key" --metrics 127.0.0.1:7401 >/dev/null &

# proxy PORT [SED_SCRIPT]
proxy() {
  sed -E "s/:443 /:$1 /; s/gpu-.\.example\.com/127.0.0.1/; s|/etc/remora/[a-z]+|$work/tls|; ${2:-}" \
    deploy/haproxy.cfg >"$work/$1.cfg"
  haproxy -db -f "$work/$1.cfg" &
  await remora worlds "127.0.0.1:$1" "${tls[@]}"
}
shipped=8001 impatient=8002 plain=8003
proxy $shipped
proxy $impatient 's/(timeout (client|server)) .*/\1 25s/'
proxy $plain '/(cli|srv)tcpka-/d; s/tcp-ut 40s//'

stand=(remora swarm --clients 1 --speed 0 --json "${tls[@]}")
has_clients() {
  curl --silent --noproxy '*' 127.0.0.1:7401/metrics | grep "^remora_clients{world=\"$1\"} $2$"
}
for name in shipped plain; do
  nsenter --target $far --net "${stand[@]}" "192.0.2.1:${!name}" --world dead-$name \
    --seconds 3600 &>/dev/null &
  await has_clients dead-$name 1
done
sleep 5 # For the streams to fall silent.
nsenter --target $far --net ip address flush dev far

"${stand[@]}" 127.0.0.1:$impatient --seconds $silence_s >"$work/impatient" &
other=$!
"${stand[@]}" 127.0.0.1:$shipped --seconds $silence_s | tee "$work/shipped"
wait $other || true
cat "$work/impatient"
grep -q '"connected":1,"reconnections":0' "$work/shipped" || fail "A silent stream was ended"
grep -q '"reconnections":[1-9]' "$work/impatient" || fail "Short timeouts ended no silent stream"
has_clients dead-shipped 0 || fail "A dead client kept its stream"
has_clients dead-plain 1 || fail "A dead client was found without the settings for it"
echo "The proxy passed."
