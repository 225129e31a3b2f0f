#!/bin/sh
# import.sh CLAIM FROM TO: copies the saved files of a claim, once. Where two claims have a file of
# one name, the newer wins. The claim itself is left as it was.
set -eu
records=$3/.imported
record=$records/$1
[ ! -e "$record/done" ] || exit 0

# Only whole files get their place, so a job that is killed can be run again.
rm -rf "$record"
mkdir -p "$record/files"
find "$2" -maxdepth 1 -type f -exec cp -v --preserve=timestamps -t "$record/files" {} +
sync -f "$record"
flock "$records/lock" find "$record/files" -type f -exec mv --update -t "$3" {} +
rm -r "$record/files"
touch "$record/done"
