#!/usr/bin/env bash
# `fetch.sh FOLDER PACKAGE...` unpacks each source package that FOLDER lacks into FOLDER/PACKAGE.
# They come from the machine's own mirror, whose apt configuration stays as it is.
set -euo pipefail
folder=$1
missing=()
for package in "${@:2}"; do
  [[ -d $folder/$package ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Fetching the sources of: ${missing[*]}"
mkdir -p "$folder"
scratch=$(mktemp -d -p "$folder")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial parts

# shellcheck disable=SC2016 # apt expands these.
apt-get indextargets --format '$(ORIGIN) $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
  awk '$1 ~ /^(Debian|Ubuntu)$/ && $3 !~ /backports/ && $4 ~ /^(main|universe)$/ {
    print "deb-src [signed-by=/usr/share/keyrings/" tolower($1) "-archive-keyring.gpg]", $2, $3, $4
  }' | sort -u >sources.list
if [[ ! -s sources.list ]]; then
  echo "apt knows no mirror of Debian or Ubuntu. Run apt-get update, and try again." >&2
  exit 1
fi

apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/parts"
  -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)"
  -o Acquire::Retries=3)
"${apt[@]}" update --error-on=any
"${apt[@]}" source --download-only --only-source "${missing[@]}" >/dev/null
for package in "${missing[@]}"; do
  # apt has checked the files against the archive's signature.
  dpkg-source --no-check --extract "$package"_*.dsc "$package" >/dev/null
  mv "$package" "$folder/"
done
