// The renderer's passes and pipelines, which depend on neither the scene nor the picture's size.
#pragma once

#include "client/preview/graphics.h"

namespace remora::preview {

inline constexpr VkFormat kSurfaceFormat = VK_FORMAT_R32G32B32A32_UINT;
inline constexpr VkFormat kRadianceFormat = VK_FORMAT_R16G16B16A16_SFLOAT;
inline constexpr VkFormat kNormalFormat = VK_FORMAT_A2B10G10R10_UNORM_PACK32;
inline constexpr VkFormat kMetallicRoughnessFormat = VK_FORMAT_R16G16_SFLOAT;

// The pipeline of a pass for each kind of material. A null one leaves that kind out.
struct MeshPipelines {
  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkPipeline opaque = VK_NULL_HANDLE;
  VkPipeline cut_out = VK_NULL_HANDLE;
  VkPipeline glass = VK_NULL_HANDLE;
  VkPipeline tint = VK_NULL_HANDLE;  // Tinted glass is drawn with this first.
};

struct Passes {
  static absl::StatusOr<Passes> Create(const gpu::Gpu& gpu);

  // Its shader is the slowest to compile, and most scenes do without.
  absl::Status AddGlass(const gpu::Gpu& gpu);

  SetLayout frame_set;     // bindings.glsl
  SetLayout material_set;  // material.glsl
  SetLayout target_set;    // shade.comp and resolve.comp
  Owned<VkPipelineLayout> mesh_layout;
  Owned<VkPipelineLayout> compute_layout;

  RenderPass shadow_pass;
  RenderPass surface_pass;
  RenderPass glass_pass;

  Owned<VkPipeline> shadow;
  Owned<VkPipeline> shadow_cut_out;
  Owned<VkPipeline> surface;
  Owned<VkPipeline> surface_cut_out;
  Owned<VkPipeline> glass;
  Owned<VkPipeline> tint;
  Owned<VkPipeline> shade;
  Owned<VkPipeline> resolve;

  Owned<VkSampler> nearest_sampler;
  Owned<VkSampler> linear_sampler;
  Owned<VkSampler> shadow_sampler;
  Owned<VkSampler> panorama_sampler;
};

}  // namespace remora::preview
