#include "client/preview/passes.h"

#include <array>
#include <cstddef>

#include "client/preview/render_scene.h"

namespace remora::preview {
namespace {

constexpr uint32_t kMeshVert[] = {
#include "mesh.vert.inc"
};
constexpr uint32_t kShadowVert[] = {
#include "shadow.vert.inc"
};
constexpr uint32_t kShadowFrag[] = {
#include "shadow.frag.inc"
};
constexpr uint32_t kSurfaceFrag[] = {
#include "surface.frag.inc"
};
constexpr uint32_t kGlassFrag[] = {
#include "glass.frag.inc"
};
constexpr uint32_t kTintFrag[] = {
#include "tint.frag.inc"
};
constexpr uint32_t kShadeComp[] = {
#include "shade.comp.inc"
};
constexpr uint32_t kResolveComp[] = {
#include "resolve.comp.inc"
};

// Those of instance.glsl come first, and are all that a plain shadow needs.
constexpr size_t kPositionAttributes = 4;
constexpr std::array<VkVertexInputAttributeDescription, 8> kVertexAttributes = {
    {{0, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(Vertex, position)},
     {1, 1, VK_FORMAT_R32G32B32A32_SFLOAT, 0},
     {2, 1, VK_FORMAT_R32G32B32A32_SFLOAT, sizeof(vec4)},
     {3, 1, VK_FORMAT_R32G32B32A32_SFLOAT, 2 * sizeof(vec4)},
     {4, 1, VK_FORMAT_R32G32_UINT, offsetof(InstanceData, object)},
     {5, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(Vertex, normal)},
     {6, 0, VK_FORMAT_R32G32B32A32_SFLOAT, offsetof(Vertex, uvs)},
     {7, 0, VK_FORMAT_R16G16B16A16_UNORM, offsetof(Vertex, color)}}};

PipelineOptions MeshOptions(const Passes& passes, const RenderPass& pass, Spirv fragment) {
  return {.pass = &pass,
          .layout = passes.mesh_layout.get(),
          .vertex = kMeshVert,
          .fragment = fragment,
          .stride = sizeof(Vertex),
          .instance_stride = sizeof(InstanceData),
          .attributes = kVertexAttributes};
}

absl::Status CreateLayouts(const gpu::Gpu& gpu, Passes& p) {
  constexpr auto kUniform = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  constexpr auto kBuffer = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  constexpr auto kSampled = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  constexpr auto kImage = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
  REMORA_GET(p.frame_set, SetLayout::Create(gpu, {kUniform, kBuffer, kBuffer, kSampled, kSampled,
                                                  kSampled, kSampled, kSampled, kBuffer, kBuffer}));
  REMORA_GET(p.material_set,
             SetLayout::Create(gpu, {kUniform, kSampled, kSampled, kSampled, kSampled}));
  REMORA_GET(p.target_set, SetLayout::Create(gpu, {kSampled, kSampled, kImage, kBuffer, kImage,
                                                   kImage, kImage, kImage, kSampled}));
  REMORA_GET(p.mesh_layout,
             CreatePipelineLayout(gpu, {p.frame_set.get(), p.material_set.get()}, sizeof(mat4)));
  REMORA_GET(p.compute_layout, CreatePipelineLayout(gpu, {p.frame_set.get(), p.target_set.get()}));
  return absl::OkStatus();
}

absl::Status CreatePipelines(const gpu::Gpu& gpu, Passes& p) {
  PipelineOptions shadow = MeshOptions(p, p.shadow_pass, kShadowFrag);
  REMORA_GET(p.shadow_cut_out, CreatePipeline(gpu, shadow));
  shadow.vertex = kShadowVert;
  shadow.fragment = {};
  shadow.attributes = shadow.attributes.first(kPositionAttributes);
  REMORA_GET(p.shadow, CreatePipeline(gpu, shadow));

  PipelineOptions surface = MeshOptions(p, p.surface_pass, kSurfaceFrag);
  REMORA_GET(p.surface, CreatePipeline(gpu, surface));
  surface.flag = true;
  REMORA_GET(p.surface_cut_out, CreatePipeline(gpu, surface));

  REMORA_GET(p.shade, CreatePipeline(gpu, p.compute_layout.get(), kShadeComp));
  REMORA_GET(p.resolve, CreatePipeline(gpu, p.compute_layout.get(), kResolveComp));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Passes> Passes::Create(const gpu::Gpu& gpu) {
  Passes p;
  REMORA_GET(p.shadow_pass, RenderPass::Create(gpu, {{kDepthFormat}}));
  REMORA_GET(p.surface_pass, RenderPass::Create(gpu, {{kSurfaceFormat},
                                                      {kRadianceFormat},
                                                      {kNormalFormat},
                                                      {kMetallicRoughnessFormat},
                                                      {kDepthFormat}}));
  REMORA_GET(p.glass_pass,
             RenderPass::Create(gpu, {{kRadianceFormat, false}, {kDepthFormat, false}}));
  REMORA_GET(p.nearest_sampler, CreateSampler(gpu, {.filter = VK_FILTER_NEAREST}));
  REMORA_GET(p.linear_sampler, CreateSampler(gpu, {}));
  REMORA_GET(p.shadow_sampler, CreateSampler(gpu, {.shadow = true}));
  REMORA_GET(p.panorama_sampler, CreateSampler(gpu, {.wrap_u = VK_SAMPLER_ADDRESS_MODE_REPEAT}));
  REMORA_PREVIEW_TRY(CreateLayouts(gpu, p));
  REMORA_PREVIEW_TRY(CreatePipelines(gpu, p));
  return p;
}

absl::Status Passes::AddGlass(const gpu::Gpu& gpu) {
  if (glass.get() != VK_NULL_HANDLE) return absl::OkStatus();
  PipelineOptions options = MeshOptions(*this, glass_pass, kGlassFrag);
  options.blend = VK_BLEND_FACTOR_ONE;
  REMORA_GET(glass, CreatePipeline(gpu, options));
  options.fragment = kTintFrag;
  options.blend = VK_BLEND_FACTOR_ZERO;
  options.behind = VK_BLEND_FACTOR_SRC_COLOR;
  REMORA_GET(tint, CreatePipeline(gpu, options));
  return absl::OkStatus();
}

}  // namespace remora::preview
