#include <algorithm>

#include "proto/files/cache_file.h"
#include "remora/remora_vulkan.h"
#include "tests/client/glowing_box.h"
#include "tests/client/mirror/gpu_fixture.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

constexpr uint32_t kReaderSpirv[] = {
#include "keys.comp.inc"
};

// An image of one value, ready for shaders to read.
class PlainImage {
 public:
  PlainImage(const gpu::Gpu& gpu, VkFormat format, VkClearColorValue value)
      : image_(gpu.handle(), vkDestroyImage), view_(gpu.handle(), vkDestroyImageView) {
    const VkImageCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = format,
        .extent = {50, 40, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    vkCreateImage(gpu.handle(), &info, nullptr, image_.out());
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(gpu.handle(), image_.get(), &needs);
    memory_ = Must(gpu.device().Allocate(needs, gpu::Memory::kDevice));
    vkBindImageMemory(gpu.handle(), image_.get(), memory_.get(), 0);
    const VkImageSubresourceRange all{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
    const VkImageViewCreateInfo view{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                     .image = image_.get(),
                                     .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                     .format = format,
                                     .subresourceRange = all};
    vkCreateImageView(gpu.handle(), &view, nullptr, view_.out());
    Must(gpu.Run([&](VkCommandBuffer commands) {
      const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                         .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                         .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                         .image = image_.get(),
                                         .subresourceRange = all};
      vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1, &barrier);
      vkCmdClearColorImage(commands, image_.get(), VK_IMAGE_LAYOUT_GENERAL, &value, 1, &all);
    }));
  }

  [[nodiscard]] VkImageView view() const { return view_.get(); }

 private:
  gpu::Owned<VkDeviceMemory> memory_;
  gpu::Owned<VkImage> image_;
  gpu::Owned<VkImageView> view_;
};

class MirrorTest : public GpuFixture {
 protected:
  // Opens a baked file of these cells, and notes them as the file rounds them.
  Client OpenBaked(std::span<const KeyedCell> cells, uint32_t table_slots) {
    CacheWriter writer({.lattice = lattice_});
    writer.AddCells(cells);
    const std::string path = folder_ / "light.remora";
    Must(writer.Commit(path));
    const auto reader = Must(CacheReader::Open(path));
    for (const RegionId region : reader->regions()) {
      ApplyTo(baked_, Must(reader->ReadCells(region)));
    }
    return Must(Client::Open({.baked_file = path.c_str(), .table_slots = table_slots}));
  }

  // Stands at a place until the mirror has nothing more to do.
  void Stand(Client& client, Mirror& mirror, dvec3 position_m) {
    Must(client.SetView({.position_m = ToPublic(position_m)}));
    Must(client.Wait(kHangTimeoutS));
    for (int frame = 0; frame < 8; ++frame) Must(CatchUp(*gpu_, mirror, position_m));
  }

  const Lattice lattice_{{5000.01, -20.02, -3000.03}};
  std::mt19937 random_{3};
  TemporaryFolder folder_;
  CellWords baked_;
};

TEST_F(MirrorTest, HoldsAFilesCellsBitForBitAndSoDoesItsSuccessor) {
  Client client = OpenBaked(RandomCells(9000, 16, random_), 1 << 15);
  for (int generation = 0; generation < 2; ++generation) {
    Mirror mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
    EXPECT_EQ(Mirror::Create(client, gpu_->mirror_options()).status().code(),
              kRemoraFailedPrecondition);
    Stand(client, mirror, lattice_.origin_m);
    EXPECT_TRUE(ReadTable(*gpu_, mirror.descriptor()) == baked_);
    EXPECT_EQ(mirror.stats().cells, 9000u);
  }
}

TEST_F(MirrorTest, TheCApiFillsTheSameTable) {
  OpenBaked(RandomCells(500, 8, random_), 1024);
  const std::string path = folder_ / "light.remora";
  const RemoraClientOptions options{.baked_file = path.c_str(), .table_slots = 4096};
  RemoraClient* client = nullptr;
  ASSERT_EQ(remora_client_open(&options, &client), kRemoraOk) << remora_last_error();
  const RemoraView view{.position_m = ToPublic(lattice_.origin_m)};
  EXPECT_EQ(remora_client_set_views(client, &view, 1), kRemoraOk);
  EXPECT_EQ(remora_client_wait(client, kHangTimeoutS), kRemoraOk);
  RemoraClientState state;
  remora_client_state(client, &state);
  EXPECT_EQ(state.cells, 500u);

  RemoraMirror* mirror = nullptr;
  const RemoraMirrorOptions no_device;
  EXPECT_EQ(remora_mirror_create(client, &no_device, &mirror), kRemoraInvalidArgument);
  const RemoraMirrorOptions device = gpu_->mirror_options();
  ASSERT_EQ(remora_mirror_create(client, &device, &mirror), kRemoraOk) << remora_last_error();
  remora_client_close(client);  // The mirror keeps what it needs.
  RemoraMirrorStats stats;
  EXPECT_TRUE(WaitUntil([&] {
    Must(gpu_->Run([&](VkCommandBuffer commands) {
      const RemoraFrame frame{.commands = commands};
      remora_mirror_update(mirror, &frame);
      const RemoraGBuffer no_images;
      EXPECT_EQ(remora_mirror_gather_misses(mirror, commands, &no_images), kRemoraInvalidArgument);
    }));
    remora_mirror_stats(mirror, &stats);
    return stats.up_to_date != 0;
  }));
  EXPECT_EQ(stats.uploads, 500u);
  EXPECT_TRUE(ReadTable(*gpu_, remora_mirror_descriptor(mirror)) == baked_);
  remora_mirror_destroy(mirror);
}

TEST_F(MirrorTest, ShaderAndCpuLookupAgree) {
  std::uniform_real_distribution<float> unit(-1, 1);
  const auto any = [&] { return vec3{unit(random_), unit(random_), unit(random_)}; };
  // Half-filled levels, air cells, slopes and walls, so that every branch of the filter is taken.
  std::vector<KeyedCell> cells = RandomCells(12000, 8, random_);
  for (auto& [key, cell] : cells) {
    const uvec2 old = SplitKey(key);
    const int level = static_cast<int>(random_() % 4);
    const int facing = level == 3 ? kRemoraAir : RemoraKeyFacing(old);
    key = JoinKey(RemoraKey(RemoraKeyCell(old), level, facing));
    const uint32_t wall = random_() % 4 == 0 ? RemoraPackWall(normalize(any()), 0.4f * any()) : 0;
    const vec3 color = RemoraLightColor(cell.light);
    cell = RemoraMakeCell(RemoraPackLight(color, 0.5f * color.y * any()), {wall, 0, 0},
                          kRemoraPresent | random_() % 8);
  }
  for (size_t i = 0, count = cells.size(); i < count; i += 2) {
    if (RemoraKeyFacing(SplitKey(cells[i].key)) != kRemoraAir) continue;
    cells.push_back({TintKeyOf(cells[i].key), MakeTintCell(9.0f * any(), 9.0f * any())});
  }
  Client client = OpenBaked(cells, 1 << 15);
  Mirror mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
  const dvec3 origin_m = lattice_.origin_m + dvec3(0.3, 0.2, 0.1);
  Must(client.SetViews(
      std::vector<RemoraView>{{.position_m = ToPublic(origin_m), .resolution_scale = 0.25f},
                              {.position_m = ToPublic(origin_m - 1.0), .resolution_scale = 0.5f}}));
  Must(client.Wait(kHangTimeoutS));
  Must(CatchUp(*gpu_, mirror, origin_m));

  std::vector<MeterQuery> queries;
  for (int i = 0; i < 3000; ++i) {
    const float footprint_m = i % 2 == 0 ? MeterQuery::kViewFootprint : 0.2f * (i % 3);
    queries.push_back({any() * (i % 7 == 0 ? 9.0f : 1.0f), footprint_m,
                       i % 5 == 0 ? vec3(0) : normalize(any()), normalize(any())});
  }
  const auto answers = Must(Must(LightMeter::Create(*gpu_, mirror.descriptor())).Read(queries));
  int differing = 0;
  for (size_t i = 0; i < queries.size(); ++i) {
    const MeterQuery& query = queries[i];
    const RemoraDouble3 position_m = ToPublic(origin_m + dvec3(query.position_m));
    const float footprint_m =
        query.footprint_m < 0 ? client.FootprintAt(position_m) : query.footprint_m;
    const RemoraReading cpu =
        client.Lookup({position_m, ToPublic(query.geometric_normal), footprint_m},
                      ToPublic(query.shading_normal));
    const vec3 lux = ToGlm(cpu.irradiance_lux);
    differing += cpu.found != answers[i].found ||
                 !(length(lux - answers[i].irradiance_lux) <= 0.002f * length(lux)) ||
                 std::abs(cpu.level - answers[i].level) > 0.01f ||
                 std::abs(cpu.confidence - answers[i].confidence) > 0.02f;
  }
  EXPECT_LE(differing, 3);  // A point right on a wall may round to either side.
  const auto misses = std::ranges::count(answers, 0u, &MeterAnswer::found);
  EXPECT_GT(misses, 100);
  EXPECT_LT(misses, 1000);
}

TEST_F(MirrorTest, EvictedCellsComeBackWhenTheViewNearsThem) {
  Client client = OpenBaked(RandomCells(3000, 8, random_), 1024);
  Mirror mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
  CellWords before;
  for (const double x_m : {-0.4, 0.4, -0.4}) {
    const dvec3 eye_m = lattice_.origin_m + dvec3(x_m, 0, 0);
    Stand(client, mirror, eye_m);
    ASSERT_EQ(client.state().cells, 3000u);
    const CellWords held = ReadTable(*gpu_, mirror.descriptor());
    int newly_held = 0;
    for (const auto& [key, words] : baked_) {
      if (length(lattice_.Center(key) - eye_m) > 0.3) continue;
      ASSERT_TRUE(held.contains(key));
      ASSERT_EQ(held.at(key), words);
      newly_held += !before.contains(key);
    }
    EXPECT_GT(newly_held, 100);
    before = held;
  }
  const uint64_t uploads = mirror.stats().uploads;
  Stand(client, mirror, lattice_.origin_m + dvec3(-0.4, 0, 0));
  EXPECT_EQ(mirror.stats().uploads, uploads) << "a still view must not churn";
}

TEST_F(MirrorTest, FollowsALiveServerWithThreeFramesInFlight) {
  const auto server = ServeScene(GlowingBox(10));
  Client client =
      Must(Client::Open({.address = server->address().c_str(), .table_slots = 1 << 15}));
  RemoraMirrorOptions options = gpu_->mirror_options();
  options.cells_per_update = 8;  // So that every frame has cells to apply.
  options.reader_stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  std::optional<Mirror> mirror = Must(Mirror::Create(client, options));
  const auto reader =
      Must(gpu::Compute::Create(gpu_->device(), {.shaders = {kReaderSpirv}, .buffers = 2}));
  const gpu::Buffer scratch =
      Must(gpu_->Upload(std::vector<std::byte>(64), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT));
  reader.Write(0, {mirror->descriptor(), scratch.descriptor()});
  double x_m = 0;
  const auto record_frame = [&](VkCommandBuffer commands) {
    mirror->Update({.commands = commands, .origin_m = {x_m += 0.001, 0, 0}});
    reader.Bind(commands, 0, 0);
    vkCmdDispatch(commands, 1, 1, 1);
  };

  Must(client.SetView({.position_m = {0, 0.5, 0}}));
  // Enough cells for all the frames below are waiting, and the first have come through.
  ASSERT_TRUE(WaitUntil([&] { return client.state().cells > 1000; }));
  ASSERT_TRUE(WaitUntil([&] {
    Must(gpu_->Run(record_frame));
    return mirror->stats().uploads > 0;
  }));
  const auto frames = Must(gpu::Frames::Create(*gpu_, 3));
  for (int frame = 0; frame < 60; ++frame) {
    if (frame == 20) {
      Must(ApplyOne(client, {.kind = kRemoraSetNode,
                             .name = "Box",
                             .fields = kRemoraFieldTranslation,
                             .node = {.translation_m = {0.2, 0, 0}}}));
    }
    const uint64_t uploads = mirror->stats().uploads;
    record_frame(Must(frames->Begin()));
    Must(frames->Submit());
    EXPECT_GT(mirror->stats().uploads, uploads) << "in frame " << frame;
  }
  Must(frames->Finish());
  // Older validation layers see hazards between frames only within one command buffer.
  Must(gpu_->Run([&](VkCommandBuffer commands) {
    for (int frame = 0; frame < 3; ++frame) record_frame(commands);
  }));

  ASSERT_TRUE(WaitUntil([&] {
    const RemoraClientState state = client.state();
    return state.lit_revision == 1 && state.cells > 1000;
  }));
  server->Stop();
  ASSERT_TRUE(WaitUntil([&] { return client.state().connected == 0; }));
  Must(CatchUp(*gpu_, *mirror, dvec3(0)));
  const CellWords followed = ReadTable(*gpu_, mirror->descriptor());
  EXPECT_GT(followed.size(), 1000u);
  EXPECT_EQ(followed.size(), client.state().cells);

  // A new mirror gets all that the client holds in one go.
  mirror.reset();
  mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
  Must(CatchUp(*gpu_, *mirror, dvec3(0)));
  EXPECT_TRUE(followed == ReadTable(*gpu_, mirror->descriptor()));
}

TEST_F(MirrorTest, GatheredMissesGetTheirLight) {
  const auto server = ServeScene(GlowingBox(10));
  Client client =
      Must(Client::Open({.address = server->address().c_str(), .table_slots = 1 << 15}));
  Mirror mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
  const PlainImage depth(*gpu_, VK_FORMAT_R32_SFLOAT, {{0.25f}});
  const PlainImage normals(*gpu_, VK_FORMAT_R8G8B8A8_UNORM, {{0.5f, 1, 0.5f}});
  // Looks down on 20 cm of the floor around x = 0.2 m, from an origin that is 3 m above.
  RemoraGBuffer gbuffer{
      .depth = depth.view(),
      .normals = normals.view(),
      .depth_layout = VK_IMAGE_LAYOUT_GENERAL,
      .normals_layout = VK_IMAGE_LAYOUT_GENERAL,
      .position_from_clip = {0.2f, 0, 0, 0, 0, 0, 0.2f, 0, 0, -24, 0, 0, 0.4f, 0, 0, 2},
      .clear_depth = 0.25f,
      .normals_biased = 1};
  const auto draw = [&] {
    Must(gpu_->Run([&](VkCommandBuffer commands) {
      mirror.Update({.commands = commands, .origin_m = {0, 3, 0}});
      Must(mirror.GatherMisses(commands, gbuffer));
    }));
  };
  EXPECT_EQ(mirror.GatherMisses(VK_NULL_HANDLE, gbuffer).code(), kRemoraFailedPrecondition);
  ASSERT_TRUE(WaitUntil([&] { return client.state().connected != 0; }));
  for (int frame = 0; frame < 6; ++frame) draw();
  EXPECT_EQ(mirror.stats().miss_rays, 0u) << "the sky is no miss";

  gbuffer.clear_depth = 1;
  EXPECT_TRUE(WaitUntil([&] {
    draw();
    const RemoraReading reading = client.Lookup({{0.2, 0, 0}, {0, 1, 0}});
    return reading.level == 0 && std::abs(reading.irradiance_lux.y / GlowingBoxLux(10) - 1) < 0.1;
  }));
  EXPECT_GT(mirror.stats().miss_rays, 0u);
  EXPECT_TRUE(WaitUntil([&] { return client.state().rays_accepted > 0; }));
}

TEST_F(MirrorTest, DefaultsFitInThirtyTwoMebibytesAndBadOptionsAreRefused) {
  Client client = OpenBaked({}, 0);
  EXPECT_EQ(Mirror::Create(client, {}).status().code(), kRemoraInvalidArgument);
  RemoraMirrorOptions options = gpu_->mirror_options();
  EXPECT_LE(Must(Mirror::Create(client, options)).stats().gpu_bytes, 32u << 20);
  options.frames_in_flight = 1000;
  EXPECT_EQ(Mirror::Create(client, options).status().code(), kRemoraInvalidArgument);
}

}  // namespace
}  // namespace remora::test
