#include "server/world/geometry.h"

#include <algorithm>
#include <array>

#include <glm/gtc/color_space.hpp>

namespace remora {
namespace {

constexpr size_t kMostMovedBoxes = 32;

// One triangle of an instance, in the world.
struct PlacedTriangle {
  const Primitive& primitive;
  std::array<uint32_t, 3> vertices;  // Counter-clockwise from the front, even when mirrored.
  std::array<vec3, 3> corners;

  void FillUvs(const Texture& texture, vec2* uvs) const {
    const std::vector<vec2>& set = primitive.uvs[texture.uv_set];
    for (int i = 0; i < 3; ++i) {
      uvs[i] = texture.uv_transform * vec3(set.empty() ? vec2(0) : set[vertices[i]], 1);
    }
  }

  [[nodiscard]] dvec3 TwiceArea() const {
    return cross(dvec3(corners[1]) - dvec3(corners[0]), dvec3(corners[2]) - dvec3(corners[0]));
  }
};

template <typename Visit>
void ForEachTriangle(const Primitive& primitive, const Instance& instance, dvec3 origin_m,
                     Visit visit) {
  const bool is_mirrored = determinant(glm::dmat3(instance.to_world)) < 0;
  for (size_t i = 0; i + 2 < primitive.indices.size(); i += 3) {
    PlacedTriangle triangle{
        primitive, {primitive.indices[i], primitive.indices[i + 1], primitive.indices[i + 2]}, {}};
    if (is_mirrored) std::swap(triangle.vertices[1], triangle.vertices[2]);
    for (int j = 0; j < 3; ++j) {
      const glm::dvec4 position(primitive.positions[triangle.vertices[j]], 1);
      triangle.corners[j] = clamp(dvec3(instance.to_world * position) - origin_m, -1e12, 1e12);
    }
    visit(triangle);
  }
}

bool HasHoles(const Material& material) {
  return material.alpha_mode != AlphaMode::kOpaque || material.transmission > 0;
}

Facet MakeFacet(const PlacedTriangle& triangle, const Material& material) {
  const dvec3 area = triangle.TwiceArea();
  Facet facet{length(area) > 0 ? vec3(normalize(area)) : vec3(0, 1, 0),
              static_cast<uint32_t>(triangle.primitive.material),
              {},
              {}};
  triangle.FillUvs(material.base_color_texture, facet.uv);
  const std::vector<vec4>& colors = triangle.primitive.colors;
  for (int i = 0; i < 3; ++i) {
    const vec4 color = colors.empty() ? vec4(1) : colors[triangle.vertices[i]];
    facet.color[i] = glm::u16vec4(clamp(color, 0.0f, 1.0f) * 65535.0f + 0.5f);
  }
  return facet;
}

// About how bright an emission texture is on a triangle. Never zero, as it may have missed a spot.
float TextureBrightness(const Scene& scene, const Texture& texture, const vec2* uvs) {
  if (texture.image < 0) return 1;
  const Image& image = *scene.images[texture.image];
  const TextureView view{reinterpret_cast<const uint32_t*>(image.rgba.data()), image.width,
                         image.height, static_cast<TextureView::Wrapping>(texture.wrap_u),
                         static_cast<TextureView::Wrapping>(texture.wrap_v)};
  constexpr int kSamples = 8;
  // As a share of white. Lower makes fireflies of missed spots; higher spends rays on black ones.
  constexpr float kLeastBrightness = 0.002f;
  float sum = 0;
  for (uint32_t i = 0; i < kSamples; ++i) {
    const uint32_t texel =
        view.Fetch(Interpolate(uvs[0], uvs[1], uvs[2], SampleTriangle(Sobol(i, 1))));
    sum += Square(RemoraLuminance(vec3(uvec3(texel, texel >> 8, texel >> 16) & 255u)) / 255);
  }
  return sum / kSamples + kLeastBrightness;
}

}  // namespace

Geometry::Geometry(Device& device, dvec3 origin_m) : device_(device), origin_m_(origin_m) {
  std::array<float, 256> linear{};
  for (size_t i = 0; i < linear.size(); ++i) {
    linear[i] = glm::convertSRGBToLinear(vec3(static_cast<float>(i) / 255)).x;
  }
  linear_from_srgb_.Assign(device, linear);
}

void Geometry::Replace(const Scene& scene) {
  images_.clear();
  images_.resize(scene.images.size());
  placements_.clear();
  some_left_still_layer_ = false;
  facets_[kStillLayer] = {};
  facets_[kMovingLayer] = {};
  UploadMaterials(scene);
  BuildLayer(kStillLayer, scene, std::vector(scene.instances.begin(), scene.instances.end()));
}

bool Geometry::CanUpdate(const Scene& from, const Scene& to) {
  const auto shapes_alike = [](const Material& a, const Material& b) {
    return a.base_color_texture == b.base_color_texture && HasHoles(a) == HasHoles(b);
  };
  return from.meshes == to.meshes && from.images == to.images &&
         std::ranges::equal(from.materials, to.materials, shapes_alike);
}

std::vector<Aabb> Geometry::Update(const Scene& from, const Scene& to) {
  if (from.materials != to.materials) UploadMaterials(to);
  if (from.instances == to.instances) return {};

  auto left = std::exchange(placements_, {});
  std::vector<Instance> moving;
  std::vector<uint64_t> arrived;
  for (const Instance& instance : to.instances) {
    const auto old = left.find(instance.id);
    if (old == left.end() || old->second.instance != instance) {
      arrived.push_back(instance.id);
      moving.push_back(instance);
      continue;
    }
    if (old->second.first_triangle >> kLayerShift == kMovingLayer) moving.push_back(instance);
    placements_.insert(left.extract(old));
  }

  std::vector<Aabb> boxes;
  for (const auto& [id, placement] : left) {
    boxes.push_back(placement.box);
    if (placement.first_triangle >> kLayerShift != kStillLayer) continue;
    const std::vector<Facet> gone(placement.triangles, {vec3(0), kNone, {}, {}});
    device_.Upload(facets_[kStillLayer].data() + placement.first_triangle, gone.data(),
                   gone.size() * sizeof(Facet));
    some_left_still_layer_ = true;
  }
  BuildLayer(kMovingLayer, to, moving);
  for (const uint64_t id : arrived) boxes.push_back(placements_[id].box);
  for (; boxes.size() > kMostMovedBoxes; boxes.pop_back()) {
    boxes[0] = {min(boxes[0].low, boxes.back().low), max(boxes[0].high, boxes.back().high)};
  }
  return boxes;
}

void Geometry::UploadMaterials(const Scene& scene) {
  const auto upload = [&](const Texture& texture) -> TextureView {
    if (texture.image < 0) return {};
    const Image& image = *scene.images[texture.image];
    Buffer<uint8_t>& texels = images_[texture.image];
    if (texels.size() == 0) texels.Assign(device_, image.rgba);
    return {reinterpret_cast<const uint32_t*>(texels.data()), image.width, image.height,
            static_cast<TextureView::Wrapping>(texture.wrap_u),
            static_cast<TextureView::Wrapping>(texture.wrap_v)};
  };
  std::vector<MaterialView> materials;
  materials.reserve(scene.materials.size());
  for (const Material& material : scene.materials) {
    materials.push_back({
        .base_color = clamp(material.base_color, 0.0f, 1.0f),
        .base_color_texture = upload(material.base_color_texture),
        .emission_nits = material.emission_nits,
        .alpha_cutoff = material.alpha_mode == AlphaMode::kMask ? material.alpha_cutoff : -1,
        .emission_texture = upload(material.emission_texture),
        .solidity = 1 - material.transmission,
        .uses_alpha = material.alpha_mode != AlphaMode::kOpaque,
        .uses_vertex_color = false,
        .double_sided = material.double_sided,
    });
  }
  for (const auto& mesh : scene.meshes) {
    for (const Primitive& primitive : mesh->primitives) {
      if (!primitive.colors.empty()) materials[primitive.material].uses_vertex_color = true;
    }
  }
  materials_.Assign(device_, materials);
}

void Geometry::BuildLayer(int layer, const Scene& scene, std::span<const Instance> instances) {
  size_t count = 0;
  for (const Instance& instance : instances) {
    for (const Primitive& primitive : scene.meshes[instance.mesh]->primitives) {
      count += primitive.indices.size() / 3;
    }
  }
  std::vector<Triangle> triangles;
  std::vector<Facet> facets;
  triangles.reserve(count);
  facets.reserve(count);
  const auto next_id = [&] {
    return static_cast<uint32_t>(facets.size()) | uint32_t(layer) << kLayerShift;
  };
  for (const Instance& instance : instances) {
    Placement placement{instance, next_id(), 0, {}};
    for (const Primitive& primitive : scene.meshes[instance.mesh]->primitives) {
      const Material& material = scene.materials[primitive.material];
      ForEachTriangle(primitive, instance, origin_m_, [&](const PlacedTriangle& triangle) {
        const auto& [a, b, c] = triangle.corners;
        triangles.push_back({a, next_id(), b, HasHoles(material) ? 1u : 0u, c, 0});
        facets.push_back(MakeFacet(triangle, material));
        for (const vec3 corner : triangle.corners) placement.box.Include(corner);
      });
    }
    placement.triangles = next_id() - placement.first_triangle;
    placements_[instance.id] = placement;
  }
  facets_[layer].Assign(device_, facets);
  device_.SetTriangles(layer, triangles);
}

std::vector<Emitter> Geometry::Emitters(const Scene& scene, std::vector<float>& powers) const {
  std::vector<const Placement*> in_order;
  in_order.reserve(placements_.size());
  for (const auto& [id, placement] : placements_) in_order.push_back(&placement);
  std::ranges::sort(in_order, {}, &Placement::first_triangle);

  std::vector<Emitter> emitters;
  for (const Placement* placement : in_order) {
    uint32_t id = placement->first_triangle;
    for (const Primitive& primitive : scene.meshes[placement->instance.mesh]->primitives) {
      const Material& material = scene.materials[primitive.material];
      const float nits = RemoraLuminance(material.emission_nits);
      if (nits <= 0) {
        id += primitive.indices.size() / 3;
        continue;
      }
      ForEachTriangle(
          primitive, placement->instance, origin_m_, [&](const PlacedTriangle& triangle) {
            const auto& [a, b, c] = triangle.corners;
            Emitter emitter{a,    b, c, {}, static_cast<float>(length(triangle.TwiceArea()) / 2),
                            id++, 0};
            if (emitter.area < 1e-20f) return;
            triangle.FillUvs(material.emission_texture, emitter.uv);
            emitters.push_back(emitter);
            powers.push_back(nits * emitter.area *
                             TextureBrightness(scene, material.emission_texture, emitter.uv));
          });
    }
  }
  return emitters;
}

SurfaceView Geometry::view() const {
  return {{facets_[kStillLayer].data(), facets_[kMovingLayer].data()},
          materials_.data(),
          linear_from_srgb_.data(),
          some_left_still_layer_};
}

}  // namespace remora
