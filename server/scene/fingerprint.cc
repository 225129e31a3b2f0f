#include "server/scene/fingerprint.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <type_traits>

#include "absl/container/flat_hash_set.h"

namespace remora {
namespace {

// Takes values by their bytes, so never give it a struct that has padding.
class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(&state_); }

  template <typename... Values>
  Hasher& Add(const Values&... values) {
    (AddOne(values), ...);
    return *this;
  }

  [[nodiscard]] std::string Finish() const {
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(&state_));
    return {std::begin(hash.digest), std::end(hash.digest)};
  }

 private:
  template <typename T>
  void AddOne(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      XXH3_128bits_update(&state_, &value, sizeof(value));
    } else {
      AddOne(uint64_t{value.size()});
      if (!value.empty())
        XXH3_128bits_update(&state_, value.data(), value.size() * sizeof(value[0]));
    }
  }

  XXH3_state_t state_{};
};

void HashMaterials(Hasher& hasher, const Scene& scene) {
  std::vector<std::string> images;
  for (const auto& image : scene.images) images.push_back(ContentId(*image));
  hasher.Add(uint64_t{scene.materials.size()});
  for (const Material& m : scene.materials) {
    hasher.Add(m.name, m.base_color, m.emission_nits, m.alpha_mode, m.alpha_cutoff, m.transmission,
               m.double_sided);
    for (const Texture& t : {m.base_color_texture, m.emission_texture}) {
      hasher.Add(t.image >= 0);
      if (t.image >= 0) hasher.Add(images[t.image], t.uv_set, t.uv_transform, t.wrap_u, t.wrap_v);
    }
  }
}

}  // namespace

std::string ContentId(const Primitive& p) {
  return Hasher()
      .Add('G', p.positions, p.normals, p.uvs[0], p.uvs[1], p.colors, p.indices)
      .Finish();
}

std::string ContentId(const Primitive& primitive, const Rig& rig) {
  Hasher hasher;
  hasher.Add('R', ContentId(primitive), rig.positions, rig.normals, rig.joints, rig.weights);
  for (const auto& offsets : rig.morph_targets) hasher.Add(offsets);
  return hasher.Finish();
}

// Decoders differ in the last bit of a JPEG, so the file counts where there is one.
std::string ContentId(const Image& image) {
  if (!image.file.empty()) return Hasher().Add('F', image.file).Finish();
  return Hasher().Add('I', image.width, image.rgba).Finish();
}

std::string ContentId(const Placements& placements) {
  return Hasher().Add('P', placements).Finish();
}

std::string ContentId(const Panorama& panorama) {
  return Hasher().Add('S', panorama.width, panorama.texels).Finish();
}

std::string SceneFingerprint(const Scene& scene) {
  Hasher hasher;
  HashMaterials(hasher, scene);
  hasher.Add(uint64_t{scene.meshes.size()});
  for (const auto& mesh : scene.meshes) {
    hasher.Add(uint64_t{mesh->primitives.size()});
    for (const Primitive& part : mesh->primitives) hasher.Add(ContentId(part), part.material);
  }
  absl::flat_hash_set<uint32_t> carriers;
  for (const Node& node : scene.nodes) carriers.insert(node.parent);
  for (const Light& light : scene.lights) carriers.insert(light.node);
  for (const Light& light : scene.hidden_lights) carriers.insert(light.node);
  hasher.Add(uint64_t{scene.nodes.size()});
  for (const Node& n : scene.nodes) {
    hasher.Add(n.id, n.name, n.parent, n.mesh, n.hidden);
    if (n.no_shadow) hasher.Add('N');
    const Transform& t = n.transform;
    const glm::dquat& q = t.rotation;
    if (n.mesh < 0 && !carriers.contains(n.id)) continue;  // Such as a camera's.
    hasher.Add(t.translation_m, q.x, q.y, q.z, q.w, t.scale, t.shear);
    if (n.placements) hasher.Add(ContentId(*n.placements));
  }
  for (const auto* lights : {&scene.lights, &scene.hidden_lights}) {
    hasher.Add(uint64_t{lights->size()});
    for (const Light& l : *lights) {
      hasher.Add(l.id, l.name, l.type, l.color, l.intensity, l.range_m, l.inner_cone_rad,
                 l.outer_cone_rad, l.baked, l.node, l.local_position_m, l.local_direction);
      if (l.node == 0) hasher.Add(l.position_m, l.direction);
      // Only where they are used, so that files from releases that lacked these still match.
      if (l.radius_m > 0 || l.angular_diameter_rad > 0 || l.no_shadow) {
        hasher.Add(l.radius_m, l.angular_diameter_rad, l.no_shadow);
      }
      if (l.type != LightType::kRectangle) continue;
      hasher.Add(l.width_m, l.height_m, l.node == 0 ? glm::dvec3(l.up) : l.local_up);
    }
  }
  hasher.Add(scene.sky.radiance_nits);
  if (scene.sky.panorama) hasher.Add(ContentId(*scene.sky.panorama));
  return hasher.Finish();
}

}  // namespace remora
