#include "server/world/device_materials.h"

#include <array>

#include <glm/gtc/color_space.hpp>

namespace remora {

TextureView ViewOfTexture(const Texture& texture, const Image& image, const Buffer<uint8_t>& rgba) {
  return {reinterpret_cast<const uint32_t*>(rgba.data()), image.width, image.height,
          static_cast<TextureView::Wrapping>(texture.wrap_u),
          static_cast<TextureView::Wrapping>(texture.wrap_v)};
}

DeviceMaterials::DeviceMaterials(Device& device) : device_(device), uploader_(device) {
  std::array<float, 256> linear{};
  for (size_t i = 0; i < linear.size(); ++i) {
    linear[i] = glm::convertSRGBToLinear(vec3(static_cast<float>(i) / 255)).x;
  }
  linear_from_srgb_->Assign(device, linear);
}

void DeviceMaterials::Update(const Scene& scene, const ContentChange& content) {
  if (!NoteVertexColors(scene, content.rebuilt) && !content.has_other_materials) return;
  const auto images = std::make_shared<Images>();
  std::vector<MaterialView> materials;
  materials.reserve(scene.materials.size());
  for (const Material& material : scene.materials) {
    const bool transmits = material.transmission > 0;
    const TextureView metal_texture =
        transmits && material.metallic > 0
            ? Upload({scene, material.metallic_roughness_texture}, *images)
            : TextureView{};
    const float metal = material.transmission * material.metallic;
    const bool has_even_metal = metal_texture.texels == nullptr;
    const bool is_white = vec3(material.base_color) == vec3(1) &&
                          material.base_color_texture.image < 0 &&
                          !uses_vertex_color_[materials.size()];
    materials.push_back({
        .base_color = clamp(material.base_color, 0.0f, 1.0f),
        .base_color_texture = Upload({scene, material.base_color_texture}, *images),
        .emission_nits = material.emission_nits,
        .alpha_cutoff = material.alpha_mode == AlphaMode::kMask ? material.alpha_cutoff : -1,
        .emission_texture = Upload({scene, material.emission_texture}, *images),
        .solidity = 1 - material.transmission + (has_even_metal ? metal : 0),
        .metal_solidity = has_even_metal ? 0 : metal,
        .metal_texture = metal_texture,
        .has_tint = transmits && !is_white,
        .uses_alpha = material.alpha_mode != AlphaMode::kOpaque,
        .uses_vertex_color = uses_vertex_color_[materials.size()],
        .double_sided = material.double_sided,
    });
  }
  images_ = images;
  holds_ = {images_, linear_from_srgb_};
  materials_ = uploader_.Upload(materials, holds_);
}

bool DeviceMaterials::NoteVertexColors(const Scene& scene, const std::vector<int>& meshes) {
  uses_vertex_color_.resize(scene.materials.size());
  bool is_new = false;
  for (const int mesh : meshes) {
    if (mesh >= std::ssize(scene.meshes)) break;
    for (const Primitive& primitive : scene.meshes[mesh]->primitives) {
      if (primitive.colors.empty() || uses_vertex_color_[primitive.material]) continue;
      uses_vertex_color_[primitive.material] = true;
      is_new = true;
    }
  }
  return is_new;
}

void DeviceMaterials::Fill(SurfaceView& view, Holds& holds) const {
  view.materials = materials_.data;
  view.linear_from_srgb = linear_from_srgb_->data();
  holds.insert(holds.end(), holds_.begin(), holds_.end());
}

TextureView DeviceMaterials::Upload(const BoundTexture& texture, Images& images) {
  if (texture.image == nullptr) return {};
  const Image& image = *texture.image;
  std::shared_ptr<const Buffer<uint8_t>>& texels = images[texture.image];
  if (texels == nullptr) {
    const auto known = images_->find(texture.image);
    texels = known != images_->end() ? known->second
                                     : std::make_shared<const Buffer<uint8_t>>(device_, image.rgba);
  }
  return ViewOfTexture(texture.texture, image, *texels);
}

}  // namespace remora
