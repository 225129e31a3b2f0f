#!/bin/sh
# admit.sh POD FOLDER [CLAIM...]: runs before a server, which starts once this has succeeded.
set -eu
pod=$1 folder=$2
shift 2

# A second replica could take the worlds' locks while the first restarts, or half of its calls.
if [ "${pod##*-}" != 0 ]; then
  echo "$pod stays down, as a world has one server. To add a server, add an entry to pods." >&2
  exit 1
fi

# A server that started sooner would begin its worlds afresh.
for claim in "$@"; do
  echo "Waiting for the files of $claim"
  until [ -e "$folder/.imported/$claim/done" ]; do sleep 1; done
done
