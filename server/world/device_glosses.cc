#include "server/world/device_glosses.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "server/world/device_materials.h"

namespace remora {
namespace {

// Larger pieces hold up a tick; smaller ones wait for the device more often.
constexpr size_t kPieceBytes = 4 << 20;

}  // namespace

void DeviceGlosses::Follow(const Scene& scene) {
  if (materials_ == scene.materials && scene_images_ == scene.images) return;
  materials_ = scene.materials;
  scene_images_ = scene.images;
  Images last = std::exchange(images_, {});
  std::vector<GlossView> glosses;
  glosses.reserve(materials_.size());
  for (const Material& material : materials_) {
    const Texture& base_color = material.base_color_texture;
    glosses.push_back({clamp(material.metallic, 0.0f, 1.0f), clamp(material.roughness, 0.0f, 1.0f),
                       material.normal_scale,
                       Bind(material.metallic_roughness_texture, base_color, last),
                       Bind(material.normal_texture, base_color, last)});
  }
  glosses_.Assign(device_, glosses);
}

bool DeviceGlosses::UploadPiece() {
  for (auto& [image, texels] : images_) {
    const size_t bytes = std::min(texels.rgba.size() - texels.uploaded, kPieceBytes);
    if (bytes == 0) continue;
    device_.Upload(texels.rgba.data() + texels.uploaded, &image->rgba[texels.uploaded], bytes);
    texels.uploaded += bytes;
    return true;
  }
  return false;
}

// Facets have only the base colour's coordinates. A map is left out if its own don't follow from
// those.
DataMap DeviceGlosses::Bind(const Texture& texture, const Texture& base_color, Images& last) {
  const glm::dmat3 to_base(base_color.uv_transform);
  if (texture.image < 0 || texture.uv_set != base_color.uv_set || determinant(to_base) == 0) {
    return {};
  }
  const std::shared_ptr<const Image>& image = std::as_const(scene_images_)[texture.image];
  const auto [entry, is_new] = images_.try_emplace(image, std::move(last[image]));
  Buffer<uint8_t>& rgba = entry->second.rgba;
  if (is_new && rgba.size() == 0) rgba = Buffer<uint8_t>(device_, image->rgba.size());
  const glm::mat3 rows(transpose(glm::dmat3(texture.uv_transform) * inverse(to_base)));
  return {ViewOfTexture(texture, *image, rgba), rows[0], rows[1]};
}

}  // namespace remora
