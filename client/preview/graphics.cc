#include "client/preview/graphics.h"

#include <algorithm>
#include <array>
#include <bit>

#include <glm/gtc/packing.hpp>

namespace remora::preview {
namespace {

constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

VkImageAspectFlags AspectOf(VkFormat format) {
  return format == kDepthFormat ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

uint32_t Count(const auto& items) { return static_cast<uint32_t>(items.size()); }

VkExtent3D ToExtent(ivec2 size) {
  return {static_cast<uint32_t>(size.x), static_cast<uint32_t>(size.y), 1};
}

// Texture taps along a slanted surface. More take longer, and fewer blur a distant floor.
constexpr float kMaxAnisotropy = 8;

VkPipelineShaderStageCreateInfo ShaderStage(VkShaderStageFlagBits stage, VkShaderModule module) {
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
          .stage = stage,
          .module = module,
          .pName = "main"};
}

}  // namespace

void FullBarrier(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kAnyAccess, kAnyAccess};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

absl::StatusOr<Owned<VkImageView>> CreateView(const gpu::Gpu& gpu, VkImage image, VkFormat format) {
  const VkImageViewCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = image,
      .viewType = VK_IMAGE_VIEW_TYPE_2D,
      .format = format,
      .subresourceRange = {AspectOf(format), 0, VK_REMAINING_MIP_LEVELS, 0, 1}};
  auto view = gpu.device().Own(vkDestroyImageView);
  REMORA_VK(vkCreateImageView(gpu.handle(), &info, nullptr, view.out()));
  return view;
}

absl::StatusOr<Image> Image::Create(const gpu::Gpu& gpu, ivec2 size, VkFormat format,
                                    VkImageUsageFlags usage, uint32_t levels) {
  Image image;
  image.size_ = size;
  image.aspect_ = AspectOf(format);
  const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = format,
                               .extent = ToExtent(size),
                               .mipLevels = levels,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = usage};
  image.image_ = gpu.device().Own(vkDestroyImage);
  REMORA_VK(vkCreateImage(gpu.handle(), &info, nullptr, image.image_.out()));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(gpu.handle(), image.image_.get(), &needs);
  REMORA_GET(image.memory_, gpu.device().Allocate(needs, gpu::Memory::kDevice));
  REMORA_VK(vkBindImageMemory(gpu.handle(), image.image_.get(), image.memory_.get(), 0));
  REMORA_GET(image.view_, CreateView(gpu, image.image_.get(), format));

  const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .dstAccessMask = kAnyAccess,
                                     .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = image.image_.get(),
                                     .subresourceRange = {image.aspect_, 0, levels, 0, 1}};
  REMORA_PREVIEW_TRY(gpu.Run([&](VkCommandBuffer commands) {
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                         &barrier);
  }));
  return image;
}

VkBufferImageCopy Image::Region(ivec2 corner, ivec2 size) const {
  return {.imageSubresource = {aspect_, 0, 0, 1},
          .imageOffset = {corner.x, corner.y, 0},
          .imageExtent = ToExtent(size)};
}

absl::StatusOr<Image> Image::Upload(const gpu::Gpu& gpu, ivec2 size, VkFormat format,
                                    std::span<const std::byte> texels, bool mipmapped) {
  const uint32_t levels = mipmapped ? std::bit_width(static_cast<uint32_t>(size.x | size.y)) : 1;
  Image image;
  REMORA_GET(image, Create(gpu, size, format,
                           VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                               VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                           levels));
  gpu::Buffer staging;
  REMORA_GET(staging, gpu::Buffer::Create(gpu.device(), texels.size(),
                                          VK_BUFFER_USAGE_TRANSFER_SRC_BIT, gpu::Memory::kUpload));
  std::ranges::copy(texels, staging.mapped().begin());
  const auto far_corner = [&](uint32_t level) {
    return VkOffset3D{std::max(size.x >> level, 1), std::max(size.y >> level, 1), 1};
  };
  REMORA_PREVIEW_TRY(gpu.Run([&](VkCommandBuffer commands) {
    VkImage handle = image.image_.get();
    const VkBufferImageCopy copy = image.Region(ivec2(0), size);
    vkCmdCopyBufferToImage(commands, staging.get(), handle, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    for (uint32_t level = 1; level < levels; ++level) {
      const VkImageBlit blit{{image.aspect_, level - 1, 0, 1},
                             {{}, far_corner(level - 1)},
                             {image.aspect_, level, 0, 1},
                             {{}, far_corner(level)}};
      FullBarrier(commands);
      vkCmdBlitImage(commands, handle, VK_IMAGE_LAYOUT_GENERAL, handle, VK_IMAGE_LAYOUT_GENERAL, 1,
                     &blit, VK_FILTER_LINEAR);
    }
  }));
  return image;
}

absl::StatusOr<Image> Image::UploadHalves(const gpu::Gpu& gpu, ivec2 size,
                                          std::span<const vec4> texels, float scale) {
  std::vector<uint64_t> halves;
  halves.reserve(texels.size());
  for (const vec4& texel : texels) halves.push_back(glm::packHalf4x16(texel * scale));
  return Upload(gpu, size, VK_FORMAT_R16G16B16A16_SFLOAT, std::as_bytes(std::span(halves)));
}

absl::Status Image::Download(const gpu::Gpu& gpu, ivec2 corner, ivec2 size,
                             std::span<std::byte> texels) const {
  gpu::Buffer staging;
  REMORA_GET(staging,
             gpu::Buffer::Create(gpu.device(), texels.size(), VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                 gpu::Memory::kReadback));
  REMORA_PREVIEW_TRY(gpu.Run([&](VkCommandBuffer commands) {
    const VkBufferImageCopy copy = Region(corner, size);
    vkCmdCopyImageToBuffer(commands, image_.get(), VK_IMAGE_LAYOUT_GENERAL, staging.get(), 1,
                           &copy);
  }));
  std::ranges::copy(staging.mapped(), texels.begin());
  return absl::OkStatus();
}

absl::StatusOr<Owned<VkSampler>> CreateSampler(const gpu::Gpu& gpu, const SamplerOptions& options) {
  const VkSamplerCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
      .magFilter = options.filter,
      .minFilter = options.filter,
      .mipmapMode =
          options.anisotropic ? VK_SAMPLER_MIPMAP_MODE_LINEAR : VK_SAMPLER_MIPMAP_MODE_NEAREST,
      .addressModeU = options.wrap_u,
      .addressModeV = options.wrap_v,
      // A software rasteriser takes several times as long with it.
      .anisotropyEnable = static_cast<VkBool32>(
          options.anisotropic && gpu.features().samplerAnisotropy == VK_TRUE && !IsSoftware(gpu)),
      .maxAnisotropy = kMaxAnisotropy,
      .compareEnable = static_cast<VkBool32>(options.shadow),
      .compareOp = VK_COMPARE_OP_GREATER_OR_EQUAL,
      .maxLod = VK_LOD_CLAMP_NONE};
  auto sampler = gpu.device().Own(vkDestroySampler);
  REMORA_VK(vkCreateSampler(gpu.handle(), &info, nullptr, sampler.out()));
  return sampler;
}

absl::StatusOr<SetLayout> SetLayout::Create(const gpu::Gpu& gpu,
                                            std::vector<VkDescriptorType> types) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  bindings.reserve(types.size());
  for (const VkDescriptorType type : types) {
    bindings.push_back(
        {Count(bindings), type, 1, VK_SHADER_STAGE_FRAGMENT_BIT | VK_SHADER_STAGE_COMPUTE_BIT});
  }
  const VkDescriptorSetLayoutCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = Count(bindings),
      .pBindings = bindings.data()};
  SetLayout layout;
  layout.types_ = std::move(types);
  layout.layout_ = gpu.device().Own(vkDestroyDescriptorSetLayout);
  REMORA_VK(vkCreateDescriptorSetLayout(gpu.handle(), &info, nullptr, layout.layout_.out()));
  return layout;
}

absl::StatusOr<Sets> Sets::Create(const gpu::Gpu& gpu, const SetLayout& layout,
                                  const std::vector<std::vector<Binding>>& contents) {
  std::vector<VkDescriptorPoolSize> sizes;
  for (const VkDescriptorType type : layout.types()) sizes.push_back({type, Count(contents)});
  const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = Count(contents),
                                        .poolSizeCount = Count(sizes),
                                        .pPoolSizes = sizes.data()};
  Sets sets;
  sets.pool_ = gpu.device().Own(vkDestroyDescriptorPool);
  REMORA_VK(vkCreateDescriptorPool(gpu.handle(), &pool, nullptr, sets.pool_.out()));

  const std::vector<VkDescriptorSetLayout> layouts(contents.size(), layout.get());
  const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                         sets.pool_.get(), Count(layouts), layouts.data()};
  sets.sets_.resize(contents.size());
  REMORA_VK(vkAllocateDescriptorSets(gpu.handle(), &info, sets.sets_.data()));

  std::vector<VkWriteDescriptorSet> writes;
  for (size_t set = 0; set < contents.size(); ++set) {
    for (uint32_t i = 0; i < contents[set].size(); ++i) {
      writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                        .dstSet = sets.sets_[set],
                        .dstBinding = i,
                        .descriptorCount = 1,
                        .descriptorType = layout.types()[i],
                        .pImageInfo = std::get_if<VkDescriptorImageInfo>(&contents[set][i]),
                        .pBufferInfo = std::get_if<VkDescriptorBufferInfo>(&contents[set][i])});
    }
  }
  vkUpdateDescriptorSets(gpu.handle(), Count(writes), writes.data(), 0, nullptr);
  return sets;
}

absl::StatusOr<Owned<VkPipelineLayout>> CreatePipelineLayout(
    const gpu::Gpu& gpu, const std::vector<VkDescriptorSetLayout>& sets, uint32_t push_bytes) {
  const VkPushConstantRange range{kPushStages, 0, push_bytes};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = Count(sets),
                                        .pSetLayouts = sets.data(),
                                        .pushConstantRangeCount = push_bytes > 0 ? 1u : 0u,
                                        .pPushConstantRanges = &range};
  auto layout = gpu.device().Own(vkDestroyPipelineLayout);
  REMORA_VK(vkCreatePipelineLayout(gpu.handle(), &info, nullptr, layout.out()));
  return layout;
}

absl::StatusOr<RenderPass> RenderPass::Create(const gpu::Gpu& gpu,
                                              const std::vector<Attachment>& attachments) {
  std::vector<VkAttachmentDescription> descriptions;
  std::vector<VkAttachmentReference> references;
  for (const Attachment& attachment : attachments) {
    const bool stays = attachment.final_layout == VK_IMAGE_LAYOUT_GENERAL;
    references.push_back({Count(references), VK_IMAGE_LAYOUT_GENERAL});
    descriptions.push_back(
        {.format = attachment.format,
         .samples = VK_SAMPLE_COUNT_1_BIT,
         .loadOp = attachment.clear ? VK_ATTACHMENT_LOAD_OP_CLEAR : VK_ATTACHMENT_LOAD_OP_LOAD,
         .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
         .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
         .stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
         .initialLayout = stays ? VK_IMAGE_LAYOUT_GENERAL : VK_IMAGE_LAYOUT_UNDEFINED,
         .finalLayout = attachment.final_layout});
  }
  RenderPass pass;
  const bool has_depth = attachments.back().format == kDepthFormat;
  pass.colors_ = Count(attachments) - (has_depth ? 1 : 0);
  const VkSubpassDescription subpass{
      .colorAttachmentCount = pass.colors_,
      .pColorAttachments = references.data(),
      .pDepthStencilAttachment = has_depth ? &references.back() : nullptr};
  // A swapchain's image changes layout only once it has been acquired.
  const VkSubpassDependency dependency{
      .srcSubpass = VK_SUBPASS_EXTERNAL,
      .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
      .dstStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
      .dstAccessMask = VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT};
  const VkRenderPassCreateInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                    .attachmentCount = Count(descriptions),
                                    .pAttachments = descriptions.data(),
                                    .subpassCount = 1,
                                    .pSubpasses = &subpass,
                                    .dependencyCount = 1,
                                    .pDependencies = &dependency};
  pass.pass_ = gpu.device().Own(vkDestroyRenderPass);
  REMORA_VK(vkCreateRenderPass(gpu.handle(), &info, nullptr, pass.pass_.out()));
  return pass;
}

absl::StatusOr<Owned<VkFramebuffer>> RenderPass::CreateFramebuffer(
    const gpu::Gpu& gpu, ivec2 size, const std::vector<VkImageView>& views) const {
  const VkFramebufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                     .renderPass = get(),
                                     .attachmentCount = Count(views),
                                     .pAttachments = views.data(),
                                     .width = static_cast<uint32_t>(size.x),
                                     .height = static_cast<uint32_t>(size.y),
                                     .layers = 1};
  auto framebuffer = gpu.device().Own(vkDestroyFramebuffer);
  REMORA_VK(vkCreateFramebuffer(gpu.handle(), &info, nullptr, framebuffer.out()));
  return framebuffer;
}

void RenderPass::Begin(VkCommandBuffer commands, VkFramebuffer framebuffer, ivec2 corner,
                       ivec2 size) const {
  const std::vector<VkClearValue> zeros(colors_ + 1);
  const VkRenderPassBeginInfo info{
      .sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
      .renderPass = get(),
      .framebuffer = framebuffer,
      .renderArea = {{corner.x, corner.y}, {ToExtent(size).width, ToExtent(size).height}},
      .clearValueCount = Count(zeros),
      .pClearValues = zeros.data()};
  vkCmdBeginRenderPass(commands, &info, VK_SUBPASS_CONTENTS_INLINE);
  const vec4 box(corner, size);
  const VkViewport viewport{box.x, box.y, box.z, box.w, 0, 1};
  vkCmdSetViewport(commands, 0, 1, &viewport);
  vkCmdSetScissor(commands, 0, 1, &info.renderArea);
}

absl::StatusOr<Owned<VkPipeline>> CreatePipeline(const gpu::Gpu& gpu,
                                                 const PipelineOptions& options) {
  Owned<VkShaderModule> vertex;
  Owned<VkShaderModule> fragment;
  REMORA_GET(vertex, gpu.device().Shader(options.vertex));
  std::vector stages{ShaderStage(VK_SHADER_STAGE_VERTEX_BIT, vertex.get())};
  const auto flag = static_cast<VkBool32>(options.flag);
  const VkSpecializationMapEntry entry{0, 0, sizeof(flag)};
  const VkSpecializationInfo constants{1, &entry, sizeof(flag), &flag};
  if (!options.fragment.empty()) {
    REMORA_GET(fragment, gpu.device().Shader(options.fragment));
    stages.push_back(ShaderStage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment.get()));
    stages.back().pSpecializationInfo = &constants;
  }

  const std::array<VkVertexInputBindingDescription, 2> bindings = {
      {{0, options.stride, VK_VERTEX_INPUT_RATE_VERTEX},
       {1, options.instance_stride, VK_VERTEX_INPUT_RATE_INSTANCE}}};
  const VkPipelineVertexInputStateCreateInfo input{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
      .vertexBindingDescriptionCount = options.instance_stride != 0 ? 2u : 1u,
      .pVertexBindingDescriptions = bindings.data(),
      .vertexAttributeDescriptionCount = Count(options.attributes),
      .pVertexAttributeDescriptions = options.attributes.data()};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkPipelineViewportStateCreateInfo viewport{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
      .viewportCount = 1,
      .scissorCount = 1};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
      .frontFace = VK_FRONT_FACE_COUNTER_CLOCKWISE,
      .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineDepthStencilStateCreateInfo depth{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      .depthTestEnable = VK_TRUE,
      .depthWriteEnable = static_cast<VkBool32>(!options.blend),
      .depthCompareOp = VK_COMPARE_OP_GREATER_OR_EQUAL};
  const std::vector<VkPipelineColorBlendAttachmentState> blends(
      options.pass->colors(), {.blendEnable = static_cast<VkBool32>(options.blend.has_value()),
                               .srcColorBlendFactor = options.blend.value_or(VK_BLEND_FACTOR_ONE),
                               .dstColorBlendFactor = options.behind,
                               .dstAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
                               .colorWriteMask = 0xf});
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = Count(blends),
      .pAttachments = blends.data()};
  constexpr std::array kDynamic = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
  const VkPipelineDynamicStateCreateInfo dynamic{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
      .dynamicStateCount = Count(kDynamic),
      .pDynamicStates = kDynamic.data()};
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .stageCount = Count(stages),
                                          .pStages = stages.data(),
                                          .pVertexInputState = &input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewport,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &samples,
                                          .pDepthStencilState = &depth,
                                          .pColorBlendState = &blend,
                                          .pDynamicState = &dynamic,
                                          .layout = options.layout,
                                          .renderPass = options.pass->get()};
  auto pipeline = gpu.device().Own(vkDestroyPipeline);
  REMORA_VK(
      vkCreateGraphicsPipelines(gpu.handle(), VK_NULL_HANDLE, 1, &info, nullptr, pipeline.out()));
  return pipeline;
}

absl::StatusOr<Owned<VkPipeline>> CreatePipeline(const gpu::Gpu& gpu, VkPipelineLayout layout,
                                                 Spirv compute) {
  Owned<VkShaderModule> module;
  REMORA_GET(module, gpu.device().Shader(compute));
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = ShaderStage(VK_SHADER_STAGE_COMPUTE_BIT, module.get()),
      .layout = layout};
  auto pipeline = gpu.device().Own(vkDestroyPipeline);
  REMORA_VK(
      vkCreateComputePipelines(gpu.handle(), VK_NULL_HANDLE, 1, &info, nullptr, pipeline.out()));
  return pipeline;
}

}  // namespace remora::preview
