#!/usr/bin/env bash
# make_root.sh FOLDER [PACKAGE...]: makes a minimal root of this machine's release, from the sources
# and with the network settings of this machine's apt. It needs root.
set -euo pipefail
root=$1
shift
origin=$(sed -nE 's/^NAME="?([A-Za-z]+).*/\1/p' /etc/os-release)
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# Updates are among them, as packages made here may need this machine's versions of libraries.
sources() {
  # shellcheck disable=SC2016 # apt expands them.
  apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Created-By: Packages' "Origin: $origin" | sort -u
}
[[ -n $(sources) ]] || apt-get update -qq
mapfile -t lines < <(sources)
((${#lines[@]})) || { echo "This machine's apt has no source from $origin." >&2 && exit 1; }
settings=$(apt-config dump | grep -E '^Acquire::(Check-|https?::)' || true)

# In a namespace of its own, it leaves no mount behind if it is killed.
unshare --mount mmdebstrap --quiet --mode=root --variant=apt --skip=cleanup/apt/lists \
  --include="apt $*" --aptopt="$settings Acquire::Retries \"3\";" --dpkgopt=force-unsafe-io \
  "$release" "$root" "${lines[@]}"
