#include "server/world/content_change.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "shaders/maths.h"

namespace remora {
namespace {

// What a material's change means for the meshes that have it.
struct MaterialEffects {
  bool rebuilds = false;
  bool has_other_emitters = false;
  bool has_other_opacity = false;

  bool operator==(const MaterialEffects&) const = default;
};

bool StopsAlike(const Material& a, const Material& b, bool has_same_texture, bool has_same_gloss) {
  if (a.transmission != b.transmission || a.alpha_mode != b.alpha_mode) return false;
  if (a.transmission > 0 && (a.metallic != b.metallic || !has_same_gloss)) return false;
  return a.alpha_mode == AlphaMode::kOpaque ||
         (a.base_color.w == b.base_color.w && a.alpha_cutoff == b.alpha_cutoff && has_same_texture);
}

// Leaves what the cells' light depends on. Metal counts only by what it keeps from passing.
Material WithoutGloss(Material material) {
  material.roughness = 1;
  if (material.transmission > 0) return material;
  material.metallic = 0;
  material.metallic_roughness_texture = {};
  return material;
}

// Returns those that have any, by material.
absl::flat_hash_map<int, MaterialEffects> CompareMaterials(const Scene& from, const Scene& to,
                                                           ContentChange& change) {
  absl::flat_hash_map<int, MaterialEffects> all;
  const auto compare = [&](uint64_t index, const Material* a, const Material* b) {
    if (a == nullptr || b == nullptr) {
      change.has_other_materials = change.has_other_bounces = true;
      return;
    }
    const bool has_same_base =
        BoundTexture(from, a->base_color_texture) == BoundTexture(to, b->base_color_texture);
    const bool has_same_emission =
        BoundTexture(from, a->emission_texture) == BoundTexture(to, b->emission_texture);
    const bool has_same_gloss = BoundTexture(from, a->metallic_roughness_texture) ==
                                BoundTexture(to, b->metallic_roughness_texture);
    change.has_other_bounces |= !has_same_base || !has_same_emission ||
                                WithoutGloss(*a) != WithoutGloss(*b) ||
                                (b->transmission > 0 && !has_same_gloss);
    change.has_other_materials |= change.has_other_bounces || *a != *b || !has_same_gloss;
    const MaterialEffects effects{!MapsAlike(a->base_color_texture, b->base_color_texture),
                                  Emits(*a) != Emits(*b) || (Emits(*b) && !has_same_emission),
                                  !StopsAlike(*a, *b, has_same_base, has_same_gloss)};
    if (effects != MaterialEffects()) all[static_cast<int>(index)] = effects;
  };
  ForEachDifference(from.materials, to.materials, compare);
  if (from.images == to.images) return all;
  for (size_t i = 0; i < std::min(from.materials.size(), to.materials.size()); ++i) {
    compare(i, &from.materials[i], &to.materials[i]);
  }
  return all;
}

}  // namespace

bool IsAnotherScene(const Scene& from, const Scene& to) {
  bool has_triangles = false;
  for (auto mesh = to.meshes.begin(); mesh != to.meshes.end(); ++mesh) {
    if ((*mesh)->primitives.empty()) continue;
    const std::shared_ptr<const Mesh>* before = from.meshes.Find(mesh.key());
    if (before != nullptr && *before == *mesh) return false;
    has_triangles = true;
  }
  return has_triangles;
}

bool HasHoles(const Material& material) {
  return material.alpha_mode != AlphaMode::kOpaque || material.transmission > 0;
}

bool Emits(const Material& material) { return RemoraLuminance(material.emission_nits) > 0; }

bool MapsAlike(const Texture& a, const Texture& b) {
  return a.uv_set == b.uv_set && a.uv_transform == b.uv_transform;
}

ContentChange::ContentChange(const Scene& from, const Scene& to) {
  ForEachDifference(from.meshes, to.meshes, [&](uint64_t mesh, const auto*, const auto*) {
    rebuilt.push_back(static_cast<int>(mesh));
  });
  const auto materials = CompareMaterials(from, to, *this);
  if (materials.empty()) return;

  const ptrdiff_t replaced = std::ssize(rebuilt);
  for (int mesh = 0; mesh < std::ssize(to.meshes); ++mesh) {
    if (std::binary_search(rebuilt.begin(), rebuilt.begin() + replaced, mesh)) continue;
    MaterialEffects all;
    for (const Primitive& primitive : to.meshes[mesh]->primitives) {
      const auto found = materials.find(primitive.material);
      if (found == materials.end()) continue;
      all.rebuilds |= found->second.rebuilds;
      all.has_other_emitters |= found->second.has_other_emitters;
      all.has_other_opacity |= found->second.has_other_opacity;
    }
    if (all.rebuilds) {
      rebuilt.push_back(mesh);
      continue;
    }
    if (all.has_other_emitters) other_emitters.push_back(mesh);
    if (all.has_other_opacity) other_opacity.push_back(mesh);
  }
  std::ranges::inplace_merge(rebuilt, rebuilt.begin() + replaced);
}

}  // namespace remora
