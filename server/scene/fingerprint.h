// Hashes of a scene's content, 16 bytes each.
#pragma once

#include <string>

#include "server/scene/scene.h"

namespace remora {

std::string ContentId(const Primitive& primitive);  // Without its material or its rig.
std::string ContentId(const Primitive& primitive, const Rig& rig);
std::string ContentId(const Image& image);
std::string ContentId(const Placements& placements);
std::string ContentId(const Panorama& panorama);

// Covers all that decides a scene's light and what edits can refer to, but not where cameras stand
// or how the files were laid out. It reads every vertex and texel. Cache files hold it, so it must
// stay the same from release to release.
std::string SceneFingerprint(const Scene& scene);

}  // namespace remora
