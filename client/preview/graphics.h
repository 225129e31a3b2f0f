// The Vulkan objects that drawing needs beyond buffers. Images stay in the GENERAL layout for good,
// so one barrier over all memory is all that lies between two passes.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "client/vulkan/gpu.h"
#include "shaders/maths.h"

#define REMORA_PREVIEW_TRY(...)                                        \
  do {                                                                 \
    if (absl::Status tried = (__VA_ARGS__); !tried.ok()) return tried; \
  } while (false)

namespace remora::preview {

using gpu::Owned;
using Spirv = std::span<const uint32_t>;

inline constexpr VkFormat kDepthFormat = VK_FORMAT_D32_SFLOAT;

inline bool IsSoftware(const gpu::Gpu& gpu) {
  return gpu.device().properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

// Orders all earlier work before all later work.
void FullBarrier(VkCommandBuffer commands);

class Image {
 public:
  static absl::StatusOr<Image> Create(const gpu::Gpu& gpu, ivec2 size, VkFormat format,
                                      VkImageUsageFlags usage, uint32_t levels = 1);
  // An image to sample, which starts with a copy of `texels`.
  static absl::StatusOr<Image> Upload(const gpu::Gpu& gpu, ivec2 size, VkFormat format,
                                      std::span<const std::byte> texels, bool mipmapped = false);
  // The same in half floats, each multiplied by `scale`.
  static absl::StatusOr<Image> UploadHalves(const gpu::Gpu& gpu, ivec2 size,
                                            std::span<const vec4> texels, float scale = 1);

  // Copies a rectangle into `texels`, which has just its size. Needs TRANSFER_SRC usage.
  absl::Status Download(const gpu::Gpu& gpu, ivec2 corner, ivec2 size,
                        std::span<std::byte> texels) const;

  [[nodiscard]] VkImageView view() const { return view_.get(); }
  [[nodiscard]] ivec2 size() const { return size_; }
  [[nodiscard]] VkDescriptorImageInfo descriptor(VkSampler sampler = VK_NULL_HANDLE) const {
    return {sampler, view(), VK_IMAGE_LAYOUT_GENERAL};
  }

 private:
  [[nodiscard]] VkBufferImageCopy Region(ivec2 corner, ivec2 size) const;

  Owned<VkDeviceMemory> memory_;
  Owned<VkImage> image_;
  Owned<VkImageView> view_;
  ivec2 size_{0};
  VkImageAspectFlags aspect_ = 0;
};

absl::StatusOr<Owned<VkImageView>> CreateView(const gpu::Gpu& gpu, VkImage image, VkFormat format);

struct SamplerOptions {
  VkFilter filter = VK_FILTER_LINEAR;
  VkSamplerAddressMode wrap_u = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  VkSamplerAddressMode wrap_v = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  bool anisotropic = false;  // Where the device can.
  bool shadow = false;
};
absl::StatusOr<Owned<VkSampler>> CreateSampler(const gpu::Gpu& gpu, const SamplerOptions& options);

// The types of a set's bindings, from 0 on, visible to every stage.
class SetLayout {
 public:
  static absl::StatusOr<SetLayout> Create(const gpu::Gpu& gpu, std::vector<VkDescriptorType> types);

  [[nodiscard]] VkDescriptorSetLayout get() const { return layout_.get(); }
  [[nodiscard]] std::span<const VkDescriptorType> types() const { return types_; }

 private:
  Owned<VkDescriptorSetLayout> layout_;
  std::vector<VkDescriptorType> types_;
};

using Binding = std::variant<VkDescriptorBufferInfo, VkDescriptorImageInfo>;

// Descriptor sets that never change. Their layout must outlive their creation.
class Sets {
 public:
  static absl::StatusOr<Sets> Create(const gpu::Gpu& gpu, const SetLayout& layout,
                                     const std::vector<std::vector<Binding>>& contents);

  [[nodiscard]] VkDescriptorSet operator[](size_t index) const { return sets_[index]; }

 private:
  Owned<VkDescriptorPool> pool_;
  std::vector<VkDescriptorSet> sets_;
};

inline constexpr VkShaderStageFlags kPushStages =
    VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;

absl::StatusOr<Owned<VkPipelineLayout>> CreatePipelineLayout(
    const gpu::Gpu& gpu, const std::vector<VkDescriptorSetLayout>& sets, uint32_t push_bytes = 0);

struct Attachment {
  VkFormat format = VK_FORMAT_UNDEFINED;
  bool clear = true;  // To zero, or else it keeps what it has.
  VkImageLayout final_layout = VK_IMAGE_LAYOUT_GENERAL;
};

class RenderPass {
 public:
  // A depth attachment comes last.
  static absl::StatusOr<RenderPass> Create(const gpu::Gpu& gpu,
                                           const std::vector<Attachment>& attachments);

  [[nodiscard]] absl::StatusOr<Owned<VkFramebuffer>> CreateFramebuffer(
      const gpu::Gpu& gpu, ivec2 size, const std::vector<VkImageView>& views) const;

  // Begins it on a rectangle, which is the viewport too.
  void Begin(VkCommandBuffer commands, VkFramebuffer framebuffer, ivec2 corner, ivec2 size) const;

  [[nodiscard]] VkRenderPass get() const { return pass_.get(); }
  [[nodiscard]] uint32_t colors() const { return colors_; }

 private:
  Owned<VkRenderPass> pass_;
  uint32_t colors_ = 0;
};

// Both faces are drawn, and greater depth is nearer.
struct PipelineOptions {
  const RenderPass* pass = nullptr;
  VkPipelineLayout layout = VK_NULL_HANDLE;
  Spirv vertex;
  Spirv fragment;     // Empty for depth alone.
  bool flag = false;  // The fragment shader's constant 0.
  uint32_t stride = 0;
  uint32_t instance_stride = 0;  // Of binding 1, if there is one.
  std::span<const VkVertexInputAttributeDescription> attributes;
  // If set, what the colour is multiplied by as it is blended over. Alpha and depth then stay.
  std::optional<VkBlendFactor> blend;
  VkBlendFactor behind = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA;  // The same for what is there.
};
absl::StatusOr<Owned<VkPipeline>> CreatePipeline(const gpu::Gpu& gpu,
                                                 const PipelineOptions& options);
absl::StatusOr<Owned<VkPipeline>> CreatePipeline(const gpu::Gpu& gpu, VkPipelineLayout layout,
                                                 Spirv compute);

}  // namespace remora::preview
