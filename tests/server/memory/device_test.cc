// Worlds on a device whose memory runs out: a GPU if there is one, and a CPU that stands in for it.
#include <atomic>
#include <future>

#include "server/host/log.h"
#include "server/memory/out_of_memory.h"
#include "server/rpc/server.h"
#include "server/scene/shapes.h"
#include "server/world/forwarding_device.h"
#include "server/world/world_memory.h"
#include "tests/server/memory/growth.h"
#include "tests/server/memory/requests.h"

namespace remora::test {
namespace {

// The memory of all the devices that share it.
struct Capacity {
  std::atomic<int64_t> free_bytes = 1024 * kMib;
  std::atomic<int> allocations_to_failure = -1;
  std::atomic<bool> throws = false;  // That failure is the host's.
};

// As on a GPU, nothing more is allocated between a failure and Finish.
class SmallDevice final : public ForwardingDevice {
 public:
  explicit SmallDevice(Capacity& capacity, Intersector intersector = Intersector::kEmbree)
      : ForwardingDevice(MakeCpuDevice(1, intersector)), capacity_(capacity) {}

  void* Allocate(size_t bytes) override {
    const bool is_due = capacity_.allocations_to_failure-- == 0;
    if (is_due && capacity_.throws) throw std::bad_alloc();
    has_failed_ |= is_due || std::cmp_greater(bytes, capacity_.free_bytes.load());
    if (has_failed_) return inner().Allocate(size_t{1} << 62);
    capacity_.free_bytes -= static_cast<int64_t>(bytes);
    return inner().Allocate(bytes);
  }
  void Free(void* memory, size_t bytes) override {
    inner().Free(memory, bytes);
    capacity_.free_bytes += static_cast<int64_t>(bytes);
  }
  absl::Status Finish() override {
    has_failed_ = false;
    return inner().Finish();
  }

 private:
  Capacity& capacity_;
  bool has_failed_ = false;
};

// A world's life, with every kind of call that allocates. Returns the first error.
absl::Status Live(Capacity& capacity, size_t reserve_bytes, int failure_after_start = -1) {
  Scene scene;
  const int glow = AddMaterial(scene, "Glow", vec3(0.5f), vec3(1));
  AddObject(scene, "Room", {Inverted(Box(vec3(-2), vec3(2), glow))});
  const auto made =
      CreateWorldOn(std::make_unique<SmallDevice>(capacity, Intersector::kWideBvh), reserve_bytes,
                    scene, {.cells = 1024, .origin_m = {}, .paths_per_tick = 64});
  if (!made.ok()) return made.status();
  World& world = **made;
  if (failure_after_start >= 0) capacity.allocations_to_failure = failure_after_start;

  const Spot spot{{0, -2, 0}, {0, 1, 0}, 1};
  world.SetInterest(1, {{}, {spot}});
  const std::vector<SubmittedSample> samples = {{{0, -2, 0}, {0, 1, 0}, 1, {0, 1, 0}, vec3(1), 1}};
  world.Submit(samples);
  const std::vector<SubmittedRay> rays = {{dvec3(0), {0, 1, 0}, 1}};
  absl::Status status = world.Cast(rays).status();
  status.Update(world.MeasureDirect({&spot, 1}).status());
  if (absl::Status tick = world.Tick(1).status(); !tick.ok() || failure_after_start >= 0) {
    status.Update(tick);
    return status;
  }
  AddPointLight(scene, "Lamp", {0, 1, 0}, 10);
  AddObject(scene, "Crate", {Box(vec3(0), vec3(1), glow)});
  for (uint64_t revision = 1; revision <= 3; ++revision) {
    Instance& crate = scene.instances.Mutable(scene.instances.back().id);
    crate.to_world[3].x += 0.1;
    status.Update(world.SetScene(scene, revision));
    if (absl::Status tick = world.Tick(1).status(); !tick.ok()) return tick;
  }
  return status;
}

TEST(SmallDevice, EveryAllocationOfAWorldMayFailAndAllIsFreed) {
  for (const bool throws : {false, true}) {
    int refusals = 0;
    for (int failure = 0;; ++failure) {
      Capacity capacity{.allocations_to_failure = failure, .throws = throws};
      const absl::Status status = CatchOutOfMemory([&] { return Live(capacity, 0); });
      ASSERT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << failure << ": " << status;
      ASSERT_EQ(capacity.free_bytes, 1024 * kMib) << failure;
      refusals += status.ok() ? 0 : 1;
      if (capacity.allocations_to_failure >= 0) break;
    }
    EXPECT_GT(refusals, 60);
  }
}

TEST(SmallDevice, TicksAndQueriesFallBackOnTheReserve) {
  int refusals_without = 0;
  for (int failure = 0; failure < 10; ++failure) {
    Capacity capacity;
    EXPECT_EQ(Live(capacity, kMib, failure), absl::OkStatus()) << failure;
    capacity.allocations_to_failure = -1;
    refusals_without += Live(capacity, 0, failure).ok() ? 0 : 1;
  }
  EXPECT_GT(refusals_without, 4);
}

TEST(SmallDevice, TheTableIsChargedWithWhatItTakes) {
  const auto world = World::Create(Scene(), {.cells = 100000, .origin_m = {}}).value();
  const auto taken = [&] { return static_cast<double>(world->stats().device_bytes); };
  EXPECT_NEAR(static_cast<double>(TableBytes(100000, false)), taken(), 2 * kMib);
  ASSERT_EQ(world->SetScene(Scene(), 1), absl::OkStatus());
  const std::vector<SubmittedSample> samples = {{{}, {0, 1, 0}, 1, {0, 1, 0}, vec3(1), 1}};
  world->Submit(samples);
  ASSERT_EQ(world->Tick(1).status(), absl::OkStatus());
  EXPECT_NEAR(static_cast<double>(TableBytes(100000, true)), taken(), 2 * kMib);
}

// A server in this process, with the worlds "hog" and "default".
class FullDevice : public ServerTest {
 protected:
  ~FullDevice() override { stop_ = true; }

  void RunServer(Backend backend, size_t cpu_reserve_bytes) {
    ConfigureLog(LogFormat::kPlain, Severity::kWarning);
    const auto make_world = [=, this](const Scene& scene, const WorldOptions& options) {
      if (backend == Backend::kCuda) return World::Create(scene, options);
      return CreateWorldOn(std::make_unique<SmallDevice>(capacity_), cpu_reserve_bytes, scene,
                           options);
    };
    device_.emplace(backend, "device", make_world);
    own_device_ = backend == Backend::kCuda ? MakeCudaDevice().value()
                                            : std::make_unique<SmallDevice>(capacity_);
    ServerOptions options;
    options.listen = "127.0.0.1:0";
    options.host.defaults.scene = box_;
    options.host.defaults.cells = 1 << 17;
    options.host.cache_folder = folder_.path();
    options.worlds = {options.host.defaults, options.host.defaults};
    options.worlds[1].name = "hog";
    running_ = Server::Start(options, *device_).value();
    outcome_ = std::async(std::launch::async, [this] { return running_->Run(stop_); });
  }

  [[nodiscard]] ConnectionOptions At(const std::string& world) const {
    return To(running_->address(), world);
  }

  // Takes all of the device's memory but `spared_bytes`, in blocks down to `least_bytes`.
  void Fill(size_t spared_bytes, size_t least_bytes) {
    const Buffer<std::byte> spared(*own_device_, spared_bytes);
    for (size_t bytes = 1024 * kMib; bytes >= least_bytes;) {
      filling_.emplace_back(*own_device_, bytes);
      const absl::Status status = own_device_->Finish();
      ASSERT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << status;
      if (!status.ok()) bytes /= 2;
    }
  }

  void RefusesOnlyWhatDoesNotFit(Backend backend, const char* message) {
    RunServer(backend, 64 * kMib);
    const auto session = WatchFloor(At("default"));
    ASSERT_EQ(Send(At("default"), SetGlow(50)), absl::OkStatus());
    ASSERT_EQ(Send(At("hog"), SetGlow(20)), absl::OkStatus());
    ASSERT_TRUE(FloorShows(*session, 50));

    const Growth texture = OneTexture(4);  // 64 MiB. A table takes about as much.
    ASSERT_NO_FATAL_FAILURE(Fill(16 * kMib, 2 * kMib));
    for (const absl::Status& status : {Send(At("hog"), texture), CreateWorld(At("new"))}) {
      EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
      EXPECT_THAT(status.ToString(), testing::ContainsRegex(message));
    }
    EXPECT_EQ(StatsOf(At("hog")).revision(), 1u);
    ASSERT_EQ(Send(At("default"), SetGlow(10)), absl::OkStatus());
    EXPECT_TRUE(FloorShows(*session, 10));
    EXPECT_TRUE(FloorShows(*WatchFloor(At("hog")), 20));

    filling_.clear();
    EXPECT_EQ(Send(At("hog"), texture), absl::OkStatus());
    EXPECT_EQ(CreateWorld(At("new")), absl::OkStatus());
    stop_ = true;
    EXPECT_EQ(outcome_.get(), absl::OkStatus());
  }

  Capacity capacity_;
  std::unique_ptr<Device> own_device_;
  std::vector<Buffer<std::byte>> filling_;
  std::optional<SharedDevice> device_;
  std::atomic<bool> stop_ = false;
  std::unique_ptr<Server> running_;
  std::future<absl::Status> outcome_;
};

TEST_F(FullDevice, RefusesOnlyWhatDoesNotFitOnTheCpu) {
  RefusesOnlyWhatDoesNotFit(Backend::kCpu, "out of memory: .* MiB more");
}

// It would fail whatever else uses the GPU meanwhile, so it runs only when it is asked for.
TEST_F(FullDevice, RefusesOnlyWhatDoesNotFitOnAGpu) {
  if (const auto gpu = FindCudaDevice(); !gpu.ok()) GTEST_SKIP() << gpu.status();
  if (std::getenv("REMORA_FILL_GPU") == nullptr) GTEST_SKIP() << "set REMORA_FILL_GPU to run it";
  RefusesOnlyWhatDoesNotFit(Backend::kCuda, "out of GPU memory: .* MiB are free");
}

TEST_F(FullDevice, AWorldThatRunsOutInATickRestsAloneAndComesBack) {
  RunServer(Backend::kCpu, 0);
  const auto neighbour = WatchFloor(At("default"));
  ASSERT_TRUE(FloorShows(*neighbour, 100));
  ASSERT_EQ(Send(At("hog"), SetGlow(20)), absl::OkStatus());
  ASSERT_TRUE(WaitUntil([&] { return StatsOf(At("hog")).lit_revision() == 1; }));

  // What the world then frees is not enough to make it again.
  capacity_.free_bytes -= 2048 * kMib;
  const auto connection = Connection::Create(At("hog")).value();
  const std::unique_ptr<Call> stream = Greet(*connection).value();
  const auto session = WatchFloor(At("hog"));
  EXPECT_THAT(Drain(*stream).ToString(), HasSubstr("out of memory"));
  EXPECT_EQ(StatsOf(At("hog")).device_bytes(), 0u);
  EXPECT_THAT(Send(At("hog"), EmptyNodes(0)).ToString(), HasSubstr("out of memory"));
  EXPECT_EQ(Send(At("hog"), SetGlow(30)), absl::OkStatus());
  EXPECT_TRUE(FloorShows(*neighbour, 100));
  EXPECT_EQ(StatsOf(At("default")).clients(), 1u);

  capacity_.free_bytes += 2048 * kMib;
  EXPECT_TRUE(FloorShows(*session, 30));
  stop_ = true;
  EXPECT_EQ(outcome_.get(), absl::OkStatus());
}

}  // namespace
}  // namespace remora::test
