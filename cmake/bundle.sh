#!/usr/bin/env bash
# `./run bundle`: packs the built programs with their libraries, for a host that has only a driver.
set -euo pipefail
limit_bytes=48000000
work=$BUILD_DIR/bundle
archive=$BUILD_DIR/remora-bundle.tar.xz
system=/usr/lib/$(g++ -print-multiarch)
ours=$work/ours/remora
layer=libVkLayer_khronos_validation.so

rm -rf "$work/ours"
mkdir -p "$ours/bin" "$ours/lib" "$ours/layers"
for program in "$BUILD_DIR"/bin/*; do
  [[ -f $program && -x $program ]] || continue
  strip -o "$ours/bin/${program##*/}" "$program"
  # Unlike a RUNPATH, an RPATH also serves the libraries' own needs and whatever a driver opens.
  # shellcheck disable=SC2016 # The dynamic linker expands it.
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$ours/bin/${program##*/}"
done
own=("$BUILD_DIR"/client/libremora.so.0 "$BUILD_DIR"/server/local/libremora-server.so.0)
for library in "${own[@]}"; do
  strip -o "$ours/lib/${library##*/}" "$library"
  patchelf --remove-rpath "$ours/lib/${library##*/}"
done
cp cmake/bundle_tests.sh "$ours/run-tests"
cp --parents LICENSE "$ours"
cp -r "$BUILD_DIR/share" "$ours"
find tests -type f ! -name '*.cc' ! -name '*.cu' ! -name '*.h' ! -name CMakeLists.txt \
  -exec cp --parents -t "$ours" {} +
sed -E "s|(\"library_path\": *)\"[^\"]*\"|\1\"../lib/$layer\"|" \
  /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json >"$ours/layers/validation.json"

# What is opened at run time, and all that is linked, less the C and C++ run times and the driver.
opened=("$system"/{libvulkan.so.1,libEGL.so.1,libGLdispatch.so.0,"$layer"})
libraries=$({
  printf '%s\n' "${opened[@]}"
  find "$BUILD_DIR/bin" -maxdepth 1 -type f -executable -exec ldd "${opened[@]}" {} + |
    awk '$2 == "=>" && $3 ~ /^\// { print $3 }'
} | grep -vE '/lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|cuda|remora|remora-server)\.so' | sort -u)

# xz streams can be joined, and so can tar files once their two closing blocks are cut off. So each
# library is compressed only once.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/remora/bundle
mkdir -p "$cache"
declare -A pieces
for library in $libraries; do
  name=${library##*/}
  pieces[$name]=$cache/$name-$(sha256sum <"$library" | cut -c 1-16).tar.xz
  [[ -f ${pieces[$name]} ]] && continue
  tar -chb 1 --owner=0 --group=0 -C "${library%/*}" --transform 's|^|remora/lib/|' "$name" |
    head -c -1024 | xz --x86 --lzma2=preset=6,dict=64MiB >"${pieces[$name]}.$$"
  mv "${pieces[$name]}.$$" "${pieces[$name]}"
done
{
  cat "${pieces[@]}"
  # The programs share most of their code, which a large dictionary finds.
  tar -c --owner=0 --group=0 -C "$work/ours" remora | xz --lzma2=preset=2,dict=128MiB
} >"$archive"

bytes=$(stat -c %s "$archive")
echo "$archive: $((bytes / 1000)) kB. Unpack it with tar -xf, then run remora/run-tests."
((bytes < limit_bytes)) || { echo "That is over the limit of $limit_bytes bytes." >&2 && exit 1; }
