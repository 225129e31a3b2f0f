#!/usr/bin/env bash
# Lints the chart, has a real API server on loopback accept it, and runs check_files.sh against that
# server. It needs helm, kubectl, kube-apiserver, etcd and openssl on the PATH, and no cluster. The
# routes are checked only if GATEWAY_CRDS names the file or folder of Gateway API's definitions.
set -euo pipefail
cd "$(dirname "$0")"
for tool in helm kubectl kube-apiserver etcd openssl; do
  command -v "$tool" >/dev/null || { echo "$tool is not on the PATH" >&2 && exit 1; }
done

helm lint --strict remora
helm lint --strict remora -f example-values.yaml

work=$(mktemp -d)
started=()
finish() {
  # shellcheck disable=SC2317 # The trap calls it.
  { kill -KILL "${started[@]}" && wait; } 2>/dev/null || true
  rm -rf "$work"
}
trap finish EXIT

port=${FIRST_PORT:-23790}
store=http://127.0.0.1:$port
peer=http://127.0.0.1:$((port + 1))
api_port=$((port + 2))
etcd --data-dir "$work/etcd" --listen-client-urls "$store" --advertise-client-urls "$store" \
  --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
  --initial-cluster "default=$peer" &>"$work/etcd.log" &
started+=($!)

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >"$work/tokens.csv"
openssl genrsa -out "$work/accounts.key" 2048 2>/dev/null
kube-apiserver --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$api_port" \
  --endpoint-reconciler-type none --etcd-servers "$store" --cert-dir "$work/certs" \
  --token-auth-file "$work/tokens.csv" --authorization-mode RBAC \
  --service-account-issuer "https://127.0.0.1:$api_port" \
  --service-account-key-file "$work/accounts.key" \
  --service-account-signing-key-file "$work/accounts.key" \
  --service-cluster-ip-range 10.0.0.0/24 &>"$work/api.log" &
started+=($!)

export KUBECONFIG=$work/config
export KUBECACHEDIR=$work/cache
cat >"$KUBECONFIG" <<END
clusters:
  - name: local
    cluster: {server: "https://127.0.0.1:$api_port", certificate-authority: certs/apiserver.crt}
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: local, context: {cluster: local, user: admin}}]
current-context: local
END
until kubectl get --raw /readyz &>/dev/null; do
  ((SECONDS < 180)) || { tail "$work/etcd.log" "$work/api.log" >&2 && exit 1; }
  sleep 1
done
kubectl version

routes=false
if [[ -n ${GATEWAY_CRDS:-} ]]; then
  kubectl apply --server-side -f "$(cd "$OLDPWD" && realpath "$GATEWAY_CRDS")"
  kubectl wait --for condition=Established crd --all
  routes=true
fi
# A pod that breaks the strictest security profile draws a warning, which is an error here.
kubectl label namespace default pod-security.kubernetes.io/warn=restricted
dry_run() { kubectl apply --dry-run=server --validate=strict --warnings-as-errors -f -; }
helm template remora remora | dry_run
helm template remora remora -f example-values.yaml --set gateway.enabled=$routes | dry_run
helm template remora remora --set 'cache.import={old}' | dry_run
./check_files.sh
$routes || echo "SKIPPED: the routes, as GATEWAY_CRDS is not set"
echo "The chart passed."
