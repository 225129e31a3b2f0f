#!/usr/bin/env bash
# No change to a release may part a world from its saved files. check.sh runs this against its API
# server, in which no pod ever starts: what a pod would do, this script does with the pod's command.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -r "$work"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}
get() { kubectl get "$1" --output "jsonpath=$2"; }

# deploy VALUES: installs or upgrades the release $release with that YAML.
deploy() { helm upgrade --install "$release" remora --values - <<<"$1" >/dev/null; }

refuses() {
  if deploy "$1" 2>"$work/error"; then fail "accepted $1"; fi
  grep -qF -- "$2" "$work/error" || fail "refused $1 with: $(cat "$work/error")"
}

# Prints the ids of the claims that hold the release's servers' --cache-folder, without repeats.
homes() {
  local set folder volume server='.spec.template.spec.containers[0]'
  for set in $(kubectl get statefulset --selector "app.kubernetes.io/instance=$release" -o name); do
    folder=$(get "$set" "{$server.args[*]}" | grep -oP -- '--cache-folder=\K\S+')
    volume=$(get "$set" "{$server.volumeMounts[?(@.mountPath=='$folder')].name}")
    get "pvc/$(get "$set" "{.spec.template.spec.volumes[?(@.name=='$volume')]..claimName}")" \
      '{.metadata.uid}{"\n"}' || echo "none for $set"
  done | sort -u
}

# run OBJECT CONTAINERS POD: runs the first of those containers, with its mounts under $work.
run() {
  local arguments container=".spec.template.spec.$2[0]"
  read -ra arguments <<<"$(get "$1" "{$container.args[*]}" | sed "s|\$(POD)|${3:-}|; s| /| $work/|g")"
  sh -c "$(get "$1" "{$container.command[2]}")" - "${arguments[@]}"
}

release=changing
deploy 'pods: [{name: a, worlds: {hall: {}, den: {}}, worldPrefix: m-}]'
home=$(homes)
[[ $home =~ ^[0-9a-f-]+$ ]] || fail "the servers share no claim: $home"
keeps_files() {
  deploy "pods: [$2]"
  [[ $(homes) == "$home" ]] || fail "$1 parts a world from its files"
  echo "Files are kept when $1."
}
template() { get "statefulset/$release-$1" '{.spec.template}'; }

keeps_files "a pod is added" '{name: a, worlds: {hall: {}, den: {}}, worldPrefix: m-}, {name: b}'
keeps_files "a world moves" \
  '{name: a, worlds: {hall: {}}, worldPrefix: m-}, {name: b, worlds: {den: {}}}'
before=$(template a)
keeps_files "pods are reordered" \
  '{name: b, worlds: {den: {}}}, {name: a, worlds: {hall: {}}, worldPrefix: m-}'
[[ $(template a) == "$before" ]] || fail "reordering restarts a pod"
keeps_files "a prefix moves" \
  '{name: b, worlds: {den: {}}, worldPrefix: m-}, {name: a, worlds: {hall: {}}}'
[[ $(template a) != "$before" ]] || fail "a pod that lost its prefix goes on locking those worlds"
keeps_files "a pod is removed" '{name: b, worlds: {den: {}, hall: {}}, worldPrefix: m-}'
keeps_files "a pod is renamed" '{name: c, worlds: {den: {}, hall: {}}, worldPrefix: m-}'
deploy 'pods: []'
keeps_files "there was no pod for a while" '{name: d, worlds: {hall: {}}}'
helm uninstall $release >/dev/null
[[ -z $(get pvc/$release-worlds '{.metadata.deletionTimestamp}') ]] || fail "uninstalling deletes"
keeps_files "the release is installed again" '{name: a, worlds: {hall: {}}}'

# What `kubectl scale` would start.
run statefulset/$release-a initContainers $release-a-0
for ordinal in 1 10; do
  if run statefulset/$release-a initContainers $release-a-$ordinal; then fail "a replica starts"; fi
done

refuses 'replicas: 2' 'each entry of pods'
refuses 'pods: [{name: a}, {name: a}]' 'two pods are named a'
refuses 'pods: [{name: a, worlds: {hall: {}}}, {name: b, worlds: {hall: {}}}]' 'pods a and b'
refuses 'pods: [{name: a, worlds: {m-1: {}}}, {name: b, worldPrefix: m-}]' 'worldPrefix of b'
refuses 'pods: [{name: a, worldPrefix: m-}, {name: b, worldPrefix: m-1}]' 'starts with that of a'
refuses 'pods: [{name: a, worldPrefix: m.}]' "no world's name"
refuses 'cache: {existingClaim: other}' "cache.import={$release-worlds}"
refuses "cache: {existingClaim: other, import: [$release-worlds]}" "foreground $release-a"

# A release of chart 0.1.0 has a claim for each pod, and perhaps some of pods that are gone.
release=older
labels="{app.kubernetes.io/name: remora, app.kubernetes.io/instance: $release}"
for pod in a gone; do
  kubectl create -f - <<END
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: cache-$release-$pod-0, labels: $labels},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
END
done
refuses "cache: {import: [cache-$release-a-0]}" "cache.import={cache-$release-gone-0}"
deploy "cache: {import: [cache-$release-a-0, cache-$release-gone-0]}"

saved=$work/var/lib/remora
mkdir -p "$saved"
# import INDEX DATE FILE...: the job for a claim that has those files, each holding the date.
import() {
  rm -rf "${work:?}/mnt" && mkdir -p "$work/mnt/lost+found"
  for file in "${@:3}"; do echo "$2" >"$work/mnt/$file" && touch -d "$2" "$work/mnt/$file"; done
  run "job/$release-import-1-$1" containers
}
run statefulset/$release-main initContainers $release-main-0 &
admission=$!
import 0 2020-02-02 hall.remora
sleep 3
kill -0 $admission || fail "a server starts before all its files are there"
import 1 2020-01-01 hall.remora den.remora
wait $admission
import 1 2020-03-03 hall.remora den.remora
[[ $(cat "$saved"/{hall,den}.remora) == $'2020-02-02\n2020-01-01' ]] ||
  fail "an import must bring the newest of each file, and only once"
