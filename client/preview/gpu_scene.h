// A scene's geometry, textures and materials on the GPU, and the drawing of its instances.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "client/preview/geometry_store.h"
#include "client/preview/passes.h"
#include "client/preview/render_scene.h"

namespace remora::preview {

// A white ball that only this client knows of, so air cells light it.
struct Prop {
  dvec3 center_m{0};
  double radius_m = 0.25;

  bool operator==(const Prop&) const = default;
};

// Shadow maps leave out the prop, and instances that cast no shadow.
enum class SeenBy : uint8_t { kCamera, kLight };

class GpuScene {
 public:
  // Both must outlive it.
  GpuScene(const gpu::Gpu& gpu, const SetLayout& material_set);

  // Uploads what differs from the last scene. Call it before all else, and with the GPU idle.
  absl::Status Set(std::shared_ptr<const RenderScene> scene);

  // Places the instances relative to an eye, which is how shaders get positions. Call it before a
  // frame's Draws, with the GPU idle.
  void Place(dvec3 eye_m, const std::optional<Prop>& prop);

  // Draws what may be visible, inside a render pass. Copies of one primitive share a draw call.
  void Draw(VkCommandBuffer commands, const MeshPipelines& pipelines, const dmat4& world_to_clip,
            SeenBy seen_by) const;

  [[nodiscard]] const std::shared_ptr<const RenderScene>& scene() const { return scene_; }
  [[nodiscard]] bool has_glass() const;
  [[nodiscard]] bool has_tinted_shadows() const;
  // The sky is sky_nits() times this. It is white where the scene has none.
  [[nodiscard]] const Image& panorama() const { return panorama_; }
  [[nodiscard]] vec3 sky_nits() const { return scene_->sky_nits * panorama_scale_; }

 private:
  using TextureKey = std::pair<std::shared_ptr<const Bitmap>, VkFormat>;
  using Textures = std::map<TextureKey, Image>;

  absl::Status SetGeometry();
  absl::Status SetInstances();
  absl::Status SetMaterials();
  absl::Status SetPanorama();
  absl::StatusOr<VkDescriptorImageInfo> Use(const Texture& texture, VkFormat format,
                                            Textures& unused);

  const gpu::Gpu& gpu_;
  const SetLayout& material_set_;
  std::shared_ptr<const RenderScene> scene_;
  std::shared_ptr<const Geometry> ball_;

  GeometryStore geometry_;

  // Slot i of `instance_data_` has the instance order_[i], and the slot after those has the prop.
  // Copies of one primitive lie together.
  std::vector<uint32_t> order_;
  gpu::Buffer instance_data_;
  std::optional<dvec3> eye_m_;  // That the slots were written for.
  std::optional<Instance> prop_;

  std::vector<Material> materials_;  // The scene's, then the prop's.
  Textures textures_;
  std::map<std::pair<Wrap, Wrap>, Owned<VkSampler>> samplers_;
  gpu::Buffer material_data_;
  Sets material_sets_;

  Image panorama_;
  float panorama_scale_ = 1;
};

}  // namespace remora::preview
