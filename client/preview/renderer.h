// Draws a scene with the streamed light, as an engine would: through the library's public API and
// remora.glsl alone. It needs no display. Every call waits for the GPU.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "client/preview/appearance.h"
#include "client/preview/gpu_scene.h"
#include "client/preview/light_plan.h"
#include "remora/mirror.h"

namespace remora::preview {

inline constexpr int kMaxPictureSide = 8192;

struct SurfacePoint {
  dvec3 position_m{0};
  vec3 normal{0};  // The triangle's, on the camera's side. Zero where a pixel shows the sky.
  uint32_t object = kSkyObject;

  bool operator==(const SurfacePoint&) const = default;
};

// All that decides a picture, but for the scene and the light.
struct Shot {
  Camera camera;
  Appearance appearance;
  std::optional<Prop> prop;
  std::vector<SurfacePoint> meters;  // kMaxMeters at most.
  bool physical = false;             // For ReadLight: average the light, with no tone mapping.

  bool operator==(const Shot&) const = default;
};

// How a frame joins those before it. The default starts afresh, and samples the pixels' centres.
struct Blending {
  uint32_t sample = 0;  // Picks the place within each pixel.
  float weight = 1;     // This frame's share.
  bool stale = false;   // The earlier frames showed something else.
};

class Renderer {
 public:
  // The options for a Gpu to draw with.
  static gpu::GpuOptions GpuNeeds();

  // Makes the client's mirror. The caller sets the client's views. Both must outlive the renderer.
  static absl::StatusOr<std::unique_ptr<Renderer>> Create(const gpu::Gpu& gpu, Client& client);

  // Call both before the first Draw.
  absl::Status SetScene(std::shared_ptr<const RenderScene> scene);
  absl::Status Resize(ivec2 size);

  // Brings all the cells and probes that have arrived to the GPU. True if there is light that the
  // last frame did not see.
  absl::StatusOr<bool> TakeLight();

  absl::Status Draw(const Shot& shot, const Blending& blending = {});
  // Draws the mean of several frames, which anti-aliases it.
  absl::Status DrawStill(const Shot& shot, int samples);

  // Keeps the picture of the last frames for Appearance::wipe. It is kept before exposure, so both
  // sides of a wipe follow the exposure and the tone map. It shows only in the view it was made in.
  absl::Status HoldPicture();
  // The same for a picture from elsewhere, for the lit view: r, g and b for each pixel, from the
  // top left. It may have any size, and is fitted to the height of the display.
  absl::Status HoldPicture(int width, int height, std::span<const float> rgb_nits);

  // Asks the server for light that a few pixels of the last frame lack: others at each call.
  absl::Status RequestMisses();

  // The picture as displayed.
  [[nodiscard]] const Image& display() const { return targets_.display; }
  [[nodiscard]] absl::StatusOr<Bitmap> ReadDisplay() const;
  // The picture in linear values. For a physical shot they are cd/m² in the lit view, and lux in
  // the irradiance and lux views. Alpha is the share of the pixel that missed the cache.
  [[nodiscard]] absl::StatusOr<FloatImage> ReadLight() const;
  // What each pixel of the last frame showed, behind any glass.
  [[nodiscard]] absl::StatusOr<Raster<SurfacePoint>> ReadSurfaces() const;
  // One of them. A pixel outside the picture shows the sky.
  [[nodiscard]] absl::StatusOr<SurfacePoint> Pick(ivec2 pixel) const;

  // The light in the last frame: on a grid over the picture, and at its meters.
  [[nodiscard]] std::span<const ReadingData> grid() const {
    return readings_.mapped<const ReadingData>().first(kGridReadings);
  }
  [[nodiscard]] std::span<const ReadingData> meters() const {
    return readings_.mapped<const ReadingData>().subspan(kGridReadings, frame_.meters);
  }

  [[nodiscard]] ivec2 size() const { return targets_.display.size(); }
  [[nodiscard]] const std::shared_ptr<const RenderScene>& scene() const {
    return gpu_scene_.scene();
  }
  [[nodiscard]] int unshadowed_lights() const { return plan_.unshadowed; }
  [[nodiscard]] RemoraMirrorStats mirror_stats() const { return mirror_.stats(); }

 private:
  // What has the picture's size.
  struct Targets {
    Image depth;
    Image surfaces;
    Image radiance;
    Image normals;
    Image metallic_roughness;
    std::array<Image, 2> history;
    Image mean_radiance;
    Image display;
    Owned<VkFramebuffer> surface_framebuffer;
    Owned<VkFramebuffer> glass_framebuffer;
    Sets sets;  // Set i writes history i.
  };

  Renderer(const gpu::Gpu& gpu, const Client& client, Mirror mirror, Passes passes);
  absl::Status CreateFixedResources();
  absl::Status FitAtlas();
  absl::Status BindFrameSet();
  absl::Status Hold(const FloatImage& units, std::optional<ViewMode> view);
  void ForgetShadowsThatDiffer(const RenderScene& last, const RenderScene& next);

  [[nodiscard]] absl::StatusOr<Raster<SurfacePoint>> ReadSurfaces(ivec2 corner, ivec2 extent) const;

  [[nodiscard]] int shadow_bands() const { return atlas_.size().y / kAtlasHeight; }

  void WriteFrame(const Shot& shot, const Blending& blending);
  void WriteLights(const Camera& camera);
  void UpdateMirror(VkCommandBuffer commands);
  void DrawShadows(VkCommandBuffer commands);
  void DrawMeshes(VkCommandBuffer commands, const RenderPass& pass, VkFramebuffer framebuffer,
                  const MeshPipelines& pipelines);
  void Dispatch(VkCommandBuffer commands, VkPipeline pipeline, ivec2 size);

  const gpu::Gpu& gpu_;
  const Client& client_;
  Mirror mirror_;
  Passes passes_;
  GpuScene gpu_scene_;
  Targets targets_;

  Image atlas_;
  Owned<VkFramebuffer> atlas_framebuffer_;
  gpu::Buffer frame_data_;
  gpu::Buffer light_data_;
  gpu::Buffer tile_data_;
  gpu::Buffer readings_;
  Image albedo_table_;
  Image held_;
  std::optional<ViewMode> held_view_;  // Empty until a picture is held.
  Sets frame_set_;

  // Of the frame being drawn, and afterwards of the last.
  FrameData frame_{};
  Camera camera_;
  dmat4 world_to_clip_{1};  // With jitter.
  LightPlan plan_;
  std::vector<ShadowTile> drawn_tiles_;
  RemoraMirrorStats drawn_table_;
  uint64_t probe_bytes_ = 0;  // That the client had at the last TakeLight.
  size_t history_ = 0;
};

}  // namespace remora::preview
