// What differs between the meshes, materials and images of two scenes, in terms of what a device
// has to make again.
#pragma once

#include <memory>
#include <vector>

#include "server/scene/scene.h"

namespace remora {

// Whether `to` is no edit of `from`: it has triangles, and none of them in a mesh that it kept.
bool IsAnotherScene(const Scene& from, const Scene& to);

// Whether a ray may pass through it.
bool HasHoles(const Material& material);
bool Emits(const Material& material);

// Whether the coordinates that were worked out for one texture serve the other.
bool MapsAlike(const Texture& a, const Texture& b);

// A texture with the image that it reads in one scene.
struct BoundTexture {
  BoundTexture(const Scene& scene, const Texture& of)
      : texture(of), image(of.image < 0 ? nullptr : scene.images[of.image]) {}

  bool operator==(const BoundTexture&) const = default;

  Texture texture;
  std::shared_ptr<const Image> image;
};

// The lists have indices of meshes, in order. No rebuilt mesh is in another list.
struct ContentChange {
  ContentChange(const Scene& from, const Scene& to);

  // They came, went or were replaced, or a material lays its base colour on them in another way.
  std::vector<int> rebuilt;
  // A material of theirs began or ceased to emit, or emits by another texture.
  std::vector<int> other_emitters;
  // A material of theirs stops other rays.
  std::vector<int> other_opacity;
  // Some material differs, or an image that one reads.
  bool has_other_materials = false;
  // And in more than its gloss, which Lambertian bounces don't feel.
  bool has_other_bounces = false;
};

// An instance that came, went or changed. Null on the side where it is not.
struct InstanceChange {
  const Instance* before;
  const Instance* after;
};

}  // namespace remora
