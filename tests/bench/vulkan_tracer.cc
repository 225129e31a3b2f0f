#include "tests/bench/vulkan_tracer.h"

#include <array>

#include "tests/bench/gpu_timer.h"
#include "tests/client/mirror/harness.h"

namespace remora::test {
namespace {

constexpr uint32_t kGenerateSpirv[] = {
#include "cast.rgen.inc"
};
constexpr uint32_t kMissSpirv[] = {
#include "cast.rmiss.inc"
};
constexpr uint32_t kHitSpirv[] = {
#include "cast.rchit.inc"
};

// The specification fixes the size of a shader group's handle, and bounds its alignment.
constexpr size_t kHandleBytes = 32;
constexpr size_t kHandleSpacing = 64;

#define REMORA_EXTENSION(name) \
  reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(gpu_->handle(), #name))

void MustVk(VkResult result) { Must(gpu::Check(result, "the ray-tracing pipeline")); }

std::unique_ptr<gpu::Gpu> MakeRayTracingGpu() {
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
      .bufferDeviceAddress = VK_TRUE};
  VkPhysicalDeviceAccelerationStructureFeaturesKHR structures{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
      .pNext = &addresses,
      .accelerationStructure = VK_TRUE};
  const VkPhysicalDeviceRayTracingPipelineFeaturesKHR pipelines{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
      .pNext = &structures,
      .rayTracingPipeline = VK_TRUE};
  return Must(gpu::Gpu::Create(
      {.device_extensions = {"VK_KHR_ray_tracing_pipeline", "VK_KHR_acceleration_structure",
                             "VK_KHR_buffer_device_address", "VK_KHR_deferred_host_operations",
                             "VK_EXT_descriptor_indexing", "VK_KHR_spirv_1_4",
                             "VK_KHR_shader_float_controls"},
       .extension_features = &pipelines}));
}

class VulkanTracer {
 public:
  VulkanCast Cast(std::span<const vec3> corners, std::span<const Ray> rays) {
    const VkDeviceAddress scene = BuildScene(corners);
    const VkDeviceAddress handles = BuildPipeline();
    const Region distances = Allocate(rays.size() * sizeof(float));
    const std::array addresses{scene, Upload(std::as_bytes(rays)), distances.address};
    const auto table = [&](size_t group) {
      return VkStridedDeviceAddressRegionKHR{handles + group * kHandleSpacing, kHandleSpacing,
                                             kHandleSpacing};
    };
    const std::array tables{table(0), table(1), table(2), VkStridedDeviceAddressRegionKHR{}};
    const double ms = MedianGpuMs(*gpu_, [&](VkCommandBuffer commands) {
      vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline_.get());
      vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_RAYGEN_BIT_KHR, 0,
                         sizeof(addresses), addresses.data());
      REMORA_EXTENSION(vkCmdTraceRaysKHR)
      (commands, tables.data(), &tables[1], &tables[2], &tables[3], rays.size(), 1, 1);
    });
    return {Download<float>(*gpu_, {distances.buffer, 0, rays.size() * sizeof(float)}), ms};
  }

 private:
  struct Region {
    VkBuffer buffer;
    VkDeviceAddress address;
  };

  // It lives as long as the tracer, and serves every purpose here.
  Region Allocate(VkDeviceSize bytes) {
    const gpu::Device& device = gpu_->device();
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = bytes,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR |
                 VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                 VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR};
    auto& buffer = buffers_.emplace_back(device.Own(vkDestroyBuffer));
    MustVk(vkCreateBuffer(device.handle, &info, nullptr, buffer.out()));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device.handle, buffer.get(), &needs);
    uint32_t type = 0;
    while ((needs.memoryTypeBits >> type & 1) == 0 ||
           (device.memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) ==
               0) {
      ++type;
    }
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                          needs.size, type};
    auto& memory = memories_.emplace_back(device.Own(vkFreeMemory));
    MustVk(vkAllocateMemory(device.handle, &allocation, nullptr, memory.out()));
    MustVk(vkBindBufferMemory(device.handle, buffer.get(), memory.get(), 0));
    const VkBufferDeviceAddressInfo which{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                          buffer.get()};
    return {buffer.get(), REMORA_EXTENSION(vkGetBufferDeviceAddressKHR)(device.handle, &which)};
  }

  VkDeviceAddress Upload(std::span<const std::byte> bytes) {
    const gpu::Buffer staged = Must(gpu_->Upload(bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT));
    const Region region = Allocate(bytes.size());
    Must(gpu_->Run([&](VkCommandBuffer commands) {
      const VkBufferCopy all{0, 0, bytes.size()};
      vkCmdCopyBuffer(commands, staged.get(), region.buffer, 1, &all);
    }));
    return region.address;
  }

  VkDeviceAddress BuildStructure(VkAccelerationStructureTypeKHR level, VkGeometryTypeKHR type,
                                 const VkAccelerationStructureGeometryDataKHR& data,
                                 uint32_t primitives) {
    const VkAccelerationStructureGeometryKHR geometry{
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR, nullptr, type, data,
        VK_GEOMETRY_OPAQUE_BIT_KHR};
    VkAccelerationStructureBuildGeometryInfoKHR build{
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
        .type = level,
        .flags = VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR,
        .geometryCount = 1,
        .pGeometries = &geometry};
    VkAccelerationStructureBuildSizesInfoKHR sizes{
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
    REMORA_EXTENSION(vkGetAccelerationStructureBuildSizesKHR)
    (gpu_->handle(), VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &build, &primitives, &sizes);
    const VkAccelerationStructureCreateInfoKHR info{
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
        .buffer = Allocate(sizes.accelerationStructureSize).buffer,
        .size = sizes.accelerationStructureSize,
        .type = level};
    auto& structure = structures_.emplace_back(
        gpu_->device().Own(REMORA_EXTENSION(vkDestroyAccelerationStructureKHR)));
    MustVk(REMORA_EXTENSION(vkCreateAccelerationStructureKHR)(gpu_->handle(), &info, nullptr,
                                                              structure.out()));
    build.dstAccelerationStructure = structure.get();
    build.scratchData.deviceAddress = Allocate(sizes.buildScratchSize).address;
    const VkAccelerationStructureBuildRangeInfoKHR range{.primitiveCount = primitives};
    const auto* ranges = &range;
    Must(gpu_->Run([&](VkCommandBuffer commands) {
      REMORA_EXTENSION(vkCmdBuildAccelerationStructuresKHR)(commands, 1, &build, &ranges);
    }));
    const VkAccelerationStructureDeviceAddressInfoKHR which{
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, nullptr, structure.get()};
    return REMORA_EXTENSION(vkGetAccelerationStructureDeviceAddressKHR)(gpu_->handle(), &which);
  }

  // All the triangles in one structure, under one instance.
  VkDeviceAddress BuildScene(std::span<const vec3> corners) {
    const VkAccelerationStructureGeometryTrianglesDataKHR triangles{
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
        .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
        .vertexData = {Upload(std::as_bytes(corners))},
        .vertexStride = sizeof(vec3),
        .maxVertex = static_cast<uint32_t>(corners.size() - 1),
        .indexType = VK_INDEX_TYPE_NONE_KHR};
    const VkAccelerationStructureInstanceKHR instance{
        .transform = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
        .mask = 0xff,
        .accelerationStructureReference = BuildStructure(
            VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR, VK_GEOMETRY_TYPE_TRIANGLES_KHR,
            {.triangles = triangles}, corners.size() / 3)};
    const VkAccelerationStructureGeometryInstancesDataKHR instances{
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR,
        .data = {Upload(std::as_bytes(std::span(&instance, 1)))}};
    return BuildStructure(VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR,
                          VK_GEOMETRY_TYPE_INSTANCES_KHR, {.instances = instances}, 1);
  }

  // Returns the address of the handles of the generation, miss and hit groups.
  VkDeviceAddress BuildPipeline() {
    const gpu::Device& device = gpu_->device();
    const VkPushConstantRange push{VK_SHADER_STAGE_RAYGEN_BIT_KHR, 0, 3 * sizeof(VkDeviceAddress)};
    const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &push};
    MustVk(vkCreatePipelineLayout(device.handle, &layout, nullptr, layout_.out()));
    const std::array modules{Must(device.Shader(kGenerateSpirv)), Must(device.Shader(kMissSpirv)),
                             Must(device.Shader(kHitSpirv))};
    constexpr std::array kStages{VK_SHADER_STAGE_RAYGEN_BIT_KHR, VK_SHADER_STAGE_MISS_BIT_KHR,
                                 VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR};
    std::array<VkPipelineShaderStageCreateInfo, 3> stages{};
    std::array<VkRayTracingShaderGroupCreateInfoKHR, 3> groups{};
    for (uint32_t i = 0; i < 3; ++i) {
      const bool is_hit = kStages[i] == VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR;
      stages[i] = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                   .stage = kStages[i],
                   .module = modules[i].get(),
                   .pName = "main"};
      groups[i] = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
                   .type = is_hit ? VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR
                                  : VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
                   .generalShader = is_hit ? VK_SHADER_UNUSED_KHR : i,
                   .closestHitShader = is_hit ? i : VK_SHADER_UNUSED_KHR,
                   .anyHitShader = VK_SHADER_UNUSED_KHR,
                   .intersectionShader = VK_SHADER_UNUSED_KHR};
    }
    const VkRayTracingPipelineCreateInfoKHR info{
        .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
        .stageCount = 3,
        .pStages = stages.data(),
        .groupCount = 3,
        .pGroups = groups.data(),
        .maxPipelineRayRecursionDepth = 1,
        .layout = layout_.get()};
    MustVk(REMORA_EXTENSION(vkCreateRayTracingPipelinesKHR)(
        device.handle, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, nullptr, pipeline_.out()));
    std::array<std::byte, 3 * kHandleSpacing> handles{};
    for (uint32_t i = 0; i < 3; ++i) {
      MustVk(REMORA_EXTENSION(vkGetRayTracingShaderGroupHandlesKHR)(
          device.handle, pipeline_.get(), i, 1, kHandleBytes, &handles[i * kHandleSpacing]));
    }
    return Upload(handles);
  }

  std::unique_ptr<gpu::Gpu> gpu_ = MakeRayTracingGpu();
  std::vector<gpu::Owned<VkDeviceMemory>> memories_;
  std::vector<gpu::Owned<VkBuffer>> buffers_;
  std::vector<gpu::Owned<VkAccelerationStructureKHR>> structures_;
  gpu::Owned<VkPipelineLayout> layout_ = gpu_->device().Own(vkDestroyPipelineLayout);
  gpu::Owned<VkPipeline> pipeline_ = gpu_->device().Own(vkDestroyPipeline);
};

}  // namespace

VulkanCast CastWithVulkan(std::span<const vec3> corners, std::span<const Ray> rays) {
  return VulkanTracer().Cast(corners, rays);
}

}  // namespace remora::test
