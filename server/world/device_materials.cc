#include "server/world/device_materials.h"

#include <array>

#include <glm/gtc/color_space.hpp>

namespace remora {
namespace {

bool HasHoles(const Material& material) {
  return material.alpha_mode != AlphaMode::kOpaque || material.transmission > 0;
}

}  // namespace

DeviceMaterials::DeviceMaterials(Device& device, const Scene& scene)
    : device_(device), uploader_(device), uses_vertex_color_(scene.materials.size()) {
  std::array<float, 256> linear{};
  for (size_t i = 0; i < linear.size(); ++i) {
    linear[i] = glm::convertSRGBToLinear(vec3(static_cast<float>(i) / 255)).x;
  }
  images_->linear_from_srgb.Assign(device, linear);
  images_->texels.resize(scene.images.size());
  for (const auto& mesh : scene.meshes) {
    for (const Primitive& primitive : mesh->primitives) {
      if (!primitive.colors.empty()) uses_vertex_color_[primitive.material] = true;
    }
  }
  for (const Material& material : scene.materials) had_holes_.push_back(HasHoles(material));
  Update(scene);
}

bool DeviceMaterials::MapsAlike(const Material& a, const Material& b) {
  return a.base_color_texture == b.base_color_texture && a.emission_texture == b.emission_texture;
}

bool DeviceMaterials::StopsAlike(const Material& a, const Material& b) {
  if (a.transmission != b.transmission || a.alpha_mode != b.alpha_mode) return false;
  return a.alpha_mode == AlphaMode::kOpaque ||
         (a.base_color.w == b.base_color.w && a.alpha_cutoff == b.alpha_cutoff);
}

void DeviceMaterials::Update(const Scene& scene) {
  std::vector<MaterialView> materials;
  materials.reserve(scene.materials.size());
  has_unmarked_holes_ = false;
  for (const Material& material : scene.materials) {
    const size_t index = materials.size();
    has_unmarked_holes_ |= HasHoles(material) && !had_holes_[index];
    materials.push_back({
        .base_color = clamp(material.base_color, 0.0f, 1.0f),
        .base_color_texture = Upload(scene, material.base_color_texture),
        .emission_nits = material.emission_nits,
        .alpha_cutoff = material.alpha_mode == AlphaMode::kMask ? material.alpha_cutoff : -1,
        .emission_texture = Upload(scene, material.emission_texture),
        .solidity = 1 - material.transmission,
        .uses_alpha = material.alpha_mode != AlphaMode::kOpaque,
        .uses_vertex_color = uses_vertex_color_[index],
        .double_sided = material.double_sided,
    });
  }
  holds_ = {images_};
  materials_ = uploader_.Upload(materials, holds_);
}

void DeviceMaterials::Fill(SurfaceView& view, Holds& holds) const {
  view.materials = materials_.data;
  view.linear_from_srgb = images_->linear_from_srgb.data();
  view.has_unmarked_holes = has_unmarked_holes_;
  holds.insert(holds.end(), holds_.begin(), holds_.end());
}

TextureView DeviceMaterials::Upload(const Scene& scene, const Texture& texture) {
  if (texture.image < 0) return {};
  const Image& image = *scene.images[texture.image];
  Buffer<uint8_t>& texels = images_->texels[texture.image];
  if (texels.size() == 0) texels.Assign(device_, image.rgba);
  return {reinterpret_cast<const uint32_t*>(texels.data()), image.width, image.height,
          static_cast<TextureView::Wrapping>(texture.wrap_u),
          static_cast<TextureView::Wrapping>(texture.wrap_v)};
}

}  // namespace remora
