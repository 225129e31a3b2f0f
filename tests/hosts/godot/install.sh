#!/usr/bin/env bash
# Unpacks the Godot of Debian testing, with its libraries and Mesa's Vulkan drivers, into
# ~/.cache/remora/godot, and prints the path of its launcher. No system package changes.
# It needs the packages that cmake/packages.txt lists for `godot`.
set -euo pipefail

packages=(godot mesa-vulkan-drivers)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/remora/godot
root=$prefix/root
libraries=$root/usr/lib/$(uname -m)-linux-gnu

# The mirror from which this machine has its own release.
find_mirror() {
  # shellcheck disable=SC2016 # apt expands them.
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
    awk -v release="$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" \
      '$2 == release && $3 == "main" && !found++ { print $1 }'
}

# An apt of its own, which believes that nothing is installed. It keeps the system's proxies.
download() {
  local mirror state=$prefix/apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  mirror=$(find_mirror)
  if [[ -z $mirror ]] || ! grep -qx ID=debian /etc/os-release; then
    echo "Godot is fetched from Debian's mirror, which this machine's apt sources do not name." \
      "Set GODOT to a Godot 4.6 of your own." >&2
    exit 1
  fi
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  echo "deb [signed-by=$keyring] $mirror testing main" >"$state/sources.list"
  cat >"$state/apt.conf" <<END
Dir::State "$state"; Dir::State::status "$state/status"; Dir::Cache "$state";
Dir::Etc::SourceList "$state/sources.list"; Dir::Etc::SourceParts "-";
Acquire::Languages "none"; Acquire::Retries "3"; APT::Sandbox::User "$(id -un)";
#clear APT::Update;
#clear DPkg;
END
  apt-get -c "$state/apt.conf" -qq update --error-on=any
  apt-get -c "$state/apt.conf" -qq install --download-only --no-install-recommends "${packages[@]}"
}

unpack() {
  printf '%s\n' "$prefix"/apt/archives/*.deb |
    xargs -d '\n' -I{} -P "$(nproc)" dpkg-deb --extract {} "$root"
  rm -r "$prefix/apt"
}

# The program itself names its loader and libraries, so that the editor can start it again to run a
# game, and so that the system's programs which it starts inherit no LD_LIBRARY_PATH.
relocate() {
  local program=$1
  patchelf --set-interpreter "$(echo "$libraries"/ld-linux*)" "$program"
  patchelf --force-rpath --set-rpath "$libraries:$libraries/pulseaudio" "$program"
  # A library's own search path would hide the program's.
  find "$libraries" -type f -name 'lib*.so*' -exec patchelf --remove-rpath {} \;
}

write_launcher() {
  cat >"$prefix/launcher" <<END
#!/usr/bin/env bash
export VK_DRIVER_FILES=\${VK_DRIVER_FILES:-$(printf %q "$root/usr/share/vulkan/icd.d")}
exec $(printf %q "$1") "\$@"
END
  chmod +x "$prefix/launcher"
  "$prefix/launcher" --version
  mv "$prefix/launcher" "$prefix/godot"
}

mkdir -p "$prefix"
exec {lock}<"$prefix"
flock "$lock"
if [[ ! -x $prefix/godot ]]; then
  echo "Unpacking from Debian testing into $prefix: ${packages[*]}"
  rm -rf "$root" "$prefix/apt"
  download
  mkdir "$root"
  unpack
  program=$(realpath "$root/usr/bin/godot")
  relocate "$program"
  write_launcher "$program"
fi >&2
echo "$prefix/godot"
