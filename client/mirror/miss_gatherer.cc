#include "client/mirror/miss_gatherer.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

constexpr uint32_t kMissesSpirv[] = {
#include "mirror_misses.comp.inc"
};
constexpr uint32_t kMissGroupSide = 8;  // As in mirror_misses.comp.

// As in mirror_misses.comp.
struct GatheredMiss {
  vec3 position_m;
  float footprint_m;
  vec3 normal;
  float padding;
};

struct MissConstants {
  std::array<float, 16> position_from_clip{};
  vec2 jitter{0};
  float clear_depth = 0;
  uint32_t normals_biased = 0;
};

VkImageLayout OrReadOnly(VkImageLayout layout) {
  return layout != VK_IMAGE_LAYOUT_UNDEFINED ? layout : VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
}

}  // namespace

absl::StatusOr<MissGatherer> MissGatherer::Create(const gpu::Device& device,
                                                  VkDescriptorBufferInfo table,
                                                  uint32_t frames_in_flight) {
  const uint32_t pictures = frames_in_flight * REMORA_MAX_VIEWS;
  MissGatherer made;
  made.device_ = &device;
  made.table_ = table;
  made.frames_.resize(frames_in_flight);
  REMORA_GET(made.misses_,
             gpu::Buffer::Create(device, pictures * kMissGridPixels * sizeof(GatheredMiss),
                                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kReadback));
  const VkSamplerCreateInfo nearest{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
  made.sampler_ = device.Own(device.vkDestroySampler);
  REMORA_VK(device.vkCreateSampler(device.handle, &nearest, device.allocator, made.sampler_.out()));
  REMORA_GET(made.pass_, gpu::Compute::Create(device, {.shaders = {kMissesSpirv},
                                                       .buffers = 2,
                                                       .images = 2,
                                                       .push_bytes = sizeof(MissConstants),
                                                       .sets = pictures}));
  return made;
}

std::vector<RayRequest> MissGatherer::NextFrame(uint32_t frame_index, const Lattice& lattice,
                                                dvec3 origin_m) {
  frame_ = &frames_[frame_index];
  const Frame finished = std::exchange(*frame_, {origin_m, 0});
  if (finished.pictures == 0) return {};
  const auto misses = misses_.mapped<GatheredMiss>().subspan(
      kMissGridPixels * REMORA_MAX_VIEWS * frame_index, kMissGridPixels * finished.pictures);
  return rays_.Pick(lattice, pictures_seen_, misses.size(), [&](size_t i) -> std::optional<Miss> {
    const GatheredMiss& miss = misses[i];
    if (!(miss.footprint_m >= 0)) return std::nullopt;
    return Miss{finished.origin_m + dvec3(miss.position_m), miss.normal, miss.footprint_m};
  });
}

absl::Status MissGatherer::Record(VkCommandBuffer commands, const RemoraGBuffer& gbuffer) {
  if (frame_ == nullptr) return absl::FailedPreconditionError("GatherMisses must follow Update");
  if (gbuffer.depth == VK_NULL_HANDLE || gbuffer.normals == VK_NULL_HANDLE) {
    return absl::InvalidArgumentError("GatherMisses needs both depth and normals");
  }
  if (frame_->pictures == REMORA_MAX_VIEWS) {
    return absl::ResourceExhaustedError(
        absl::StrCat("GatherMisses takes ", REMORA_MAX_VIEWS, " pictures a frame at most"));
  }
  const auto set =
      static_cast<uint32_t>(frame_ - frames_.data()) * REMORA_MAX_VIEWS + frame_->pictures++;
  constexpr VkDeviceSize kBytes = kMissGridPixels * sizeof(GatheredMiss);
  pass_.Write(set, {table_, {misses_.get(), set * kBytes, kBytes}},
              {{sampler_.get(), gbuffer.depth, OrReadOnly(gbuffer.depth_layout)},
               {sampler_.get(), gbuffer.normals, OrReadOnly(gbuffer.normals_layout)}});

  MissConstants constants{.jitter = vec2(MissJitter(++pictures_seen_)),
                          .clear_depth = gbuffer.clear_depth,
                          .normals_biased = gbuffer.normals_biased};
  std::ranges::copy(gbuffer.position_from_clip, constants.position_from_clip.begin());
  pass_.Bind(commands, 0, set, &constants);
  constexpr uint32_t kGroups = kMissGridSide / kMissGroupSide;
  device_->vkCmdDispatch(commands, kGroups, kGroups, 1);
  device_->Barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                   VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  return absl::OkStatus();
}

}  // namespace remora
