// The real server: what it refuses, and what it takes for what it is charged with.
#include <sys/resource.h>

#include <iostream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "server/scene/shapes.h"
#include "tests/server/memory/requests.h"
#include "tests/support/paths.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

// A line of /proc/PID/status, in bytes.
double StatusBytes(const Process& process, const std::string& field) {
  const std::string status = ReadFile(absl::StrCat("/proc/", process.id(), "/status"));
  return 1024 * std::stod(status.substr(status.find(field + ":") + field.size() + 1));
}

class Served : public ServerTest {
 protected:
  std::string WriteBall(int rings) {
    Scene scene;
    AddObject(scene, "Ball", {Sphere(vec3(0), 1, AddMaterial(scene, "Glow", vec3(1)), rings)});
    return WriteGlb(scene, folder_ / absl::StrCat("ball", rings, ".glb"));
  }
};

// A sanitizer takes several times the memory, and terabytes of address space.
class Unsanitized : public Served {
 protected:
  void SetUp() override {
#ifdef REMORA_SANITIZED
    GTEST_SKIP() << "a sanitizer changes what memory is taken";
#endif
  }
};

class Measured : public Unsanitized, public testing::WithParamInterface<GrowthKind> {};

TEST_P(Measured, TheChargeCoversThePeak) {
  Serve({box_, "--backend", "cpu", "--cells", "1024", "--cache", folder_ / "box.remora"});
  const ConnectionOptions world = To(address());
  const auto session = WatchFloor(world);
  // A client that joins gets the scene's state at once.
  const auto see_through = [&](const auto& edits) {
    ASSERT_EQ(Send(world, edits), absl::OkStatus());
    const auto joiner = WatchFloor(world);
    ASSERT_TRUE(WaitUntil([&] {
      const v1::Stats stats = StatsOf(world);
      return joiner->scene() != nullptr && stats.saved_revision() == stats.revision();
    }));
  };
  see_through(SetGlow(10));
  const double resident = StatusBytes(*server_, "VmRSS");
  const uint64_t before = StatsOf(world).memory_bytes();

  const char* doublings = std::getenv("REMORA_DOUBLINGS");
  const Growth growth = GetParam().make(doublings != nullptr ? std::atoi(doublings) : 3);
  see_through(growth);
  const auto move = [](int step) {
    return ParseBatch(
        absl::Substitute("edits {set_node {node {name: 'Heap'} values {translation_m {x: 500$0} "
                         "morph_weights {values: 0.$0}}}}",
                         step));
  };
  for (int step = 1; step < 4; ++step) ASSERT_EQ(Send(world, move(step)), absl::OkStatus());
  see_through(move(4));
  auto charged = static_cast<double>(StatsOf(world).memory_bytes() - before);
  for (const AssetRef& asset : growth.assets) {  // While it was decoded.
    charged = std::max(charged, 4 * static_cast<double>(asset->bytes));
  }
  const double peak = StatusBytes(*server_, "VmHWM") - resident;
  std::cout << "charged " << charged / kMib << " MiB, took " << peak / kMib << " MiB\n";
  // A world is charged so much from its start, for threads and buffers that are first used here.
  EXPECT_LT(peak, charged + 32 * kMib);
  EXPECT_GT(peak, charged / 8);
}

INSTANTIATE_TEST_SUITE_P(, Measured, testing::ValuesIn(GrowthKinds()),
                         testing::PrintToStringParamName());

TEST_F(Served, AFullWorldRefusesMoreAndItsNeighbourGoesOn) {
  Serve({"--config", folder_.Write("worlds.toml", R"([worlds.default]
                                                      scene = "box.gltf"
                                                      [worlds.small]
                                                      scene = "box.gltf"
                                                      memory = 128)"),
         "--cells", "4096"});
  const ConnectionOptions small = To(address(), "small");
  const auto neighbour = WatchFloor(To(address()));
  const v1::Stats before = StatsOf(small);
  EXPECT_EQ(before.memory_budget_bytes(), 128 * kMib);
  EXPECT_GT(before.memory_bytes(), before.device_bytes() / 8);

  const absl::Status status = Send(small, EmptyNodes(20));
  EXPECT_TRUE(absl::IsResourceExhausted(status));
  EXPECT_THAT(status.ToString(), HasSubstr("128 MiB (--memory)"));
  EXPECT_TRUE(FailsWith(Remora("push", {WriteBall(300), "--world", "small"}), "--memory"));
  EXPECT_THAT(Send(small, OneTexture(4)).ToString(), HasSubstr("decoding the asset would take"));
  v1::PushRequest offer;
  offer.mutable_offer()->add_files()->set_size(500 * kMib);
  const auto connection = Connection::Create(small).value();
  const std::unique_ptr<Call> push = connection->Start("PushScene", kPatience);
  push->Write(offer);
  push->CloseWrites();
  EXPECT_THAT(Drain(*push).ToString(), HasSubstr("the scene's files would take"));
  EXPECT_EQ(StatsOf(small).revision(), 0u);
  EXPECT_TRUE(WaitUntil([&] { return StatsOf(small).memory_bytes() == before.memory_bytes(); }));

  // A pushed scene has the world's budget too.
  EXPECT_EQ(Remora("push", {WriteBall(10), "--world", "small"}).status, 0);
  EXPECT_THAT(Send(small, EmptyNodes(20)).ToString(), HasSubstr("--memory"));
  EXPECT_EQ(Send(To(address()), SetGlow(10)), absl::OkStatus());
  EXPECT_TRUE(FloorShows(*neighbour, 10));
}

TEST_F(Served, AssetsThatNoEditUsesGiveWayToAnEdit) {
  Serve({box_, "--cells", "4096", "--memory", "128"});
  const ConnectionOptions world = To(address());
  const uint64_t room = 128 * kMib - StatsOf(world).memory_bytes();
  ASSERT_GT(room, 64 * kMib);
  for (char fill = 0; StatsOf(world).memory_bytes() < 108 * kMib; ++fill) {
    v1::Asset asset;
    asset.mutable_image()->set_width(1024);
    asset.mutable_image()->set_height(1024);
    asset.mutable_image()->mutable_rgba()->resize(4 * kMib, fill);
    ASSERT_EQ(Send(world, Growth{{EncodeAsset(asset).value()}, SetGlow(1)}), absl::OkStatus());
  }
  const Growth texture = OneTexture(0);
  Growth both{texture.assets, EmptyNodes(2).batch};
  both.batch.mutable_edits()->Add(texture.batch.edits().begin() + 1, texture.batch.edits().end());
  EXPECT_EQ(Send(world, both), absl::OkStatus());
}

TEST_F(Served, ATableASceneOrABakeThatDoesNotFitIsRefused) {
  const auto refusal = [](Arguments arguments) {
    return ServerProcess::Start(std::move(arguments)).status().ToString();
  };
  EXPECT_THAT(refusal({box_, "--memory", "100", "--cells", "1000000"}),
              testing::AllOf(HasSubstr("--cells"), HasSubstr("100 MiB (--memory)")));
  EXPECT_THAT(refusal({WriteBall(300), "--memory", "100", "--cells", "1024"}),
              HasSubstr("100 MiB (--memory)"));

  Serve({box_, "--memory", "200", "--cells", "4096", "--cell-size", "0.002"});
  EXPECT_TRUE(FailsWith(Remora("pull", {"--out", folder_ / "box.remora", "--seconds", "1"}),
                        "200 MiB (--memory)"));
}

TEST_F(Unsanitized, TheDefaultBudgetKeepsAllWorldsWithinTheAddressSpace) {
  const auto prlimit = FindTool("prlimit");
  if (!prlimit) GTEST_SKIP() << "no prlimit";
  Process server({*prlimit, "--as=1500000000", ProgramPath("remora-server"), box_, "--backend",
                  "cpu", "--cells", "131072", "--listen", "127.0.0.1:0"});
  ASSERT_TRUE(server.WaitForOutput("listening on ")) << server.err();
  std::string address;
  std::istringstream(server.out().substr(std::strlen("listening on "))) >> address;
  EXPECT_THAT(Send(To(address), EmptyNodes(20)).ToString(), HasSubstr("--memory"));

  absl::Status status;
  for (int i = 0; status.ok(); ++i) status = CreateWorld(To(address, absl::StrCat("w", i)));
  EXPECT_THAT(status.ToString(), HasSubstr("for all its worlds"));
  EXPECT_EQ(Send(To(address), EmptyNodes(0)), absl::OkStatus());
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address)), 100));
}

TEST_F(Unsanitized, MemoryThatTheBudgetDidNotForeseeFailsOnlyTheEdit) {
  Serve({box_, "--backend", "cpu", "--cells", "4096"});
  const ConnectionOptions world = To(address());
  const auto session = WatchFloor(world);
  ASSERT_EQ(Send(world, SetGlow(50)), absl::OkStatus());
  ASSERT_TRUE(FloorShows(*session, 50));
  const auto kind = std::ranges::find(GrowthKinds(), std::string("PosedCopies"), &GrowthKind::name);
  Growth growth = kind->make(8);
  ASSERT_EQ(Send(world, Growth{std::exchange(growth.assets, {}), SetGlow(50)}), absl::OkStatus());

  // The server does not look at its limits again.
  const rlimit limit{static_cast<rlim_t>(StatusBytes(*server_, "VmSize")) + 200 * kMib,
                     RLIM_INFINITY};
  ASSERT_EQ(prlimit(server_->id(), RLIMIT_AS, &limit, nullptr), 0);
  EXPECT_THAT(Send(world, growth.batch).ToString(), HasSubstr("out of memory"));
  EXPECT_EQ(Send(world, SetGlow(10)), absl::OkStatus());
  EXPECT_TRUE(FloorShows(*session, 10));
}

}  // namespace
}  // namespace remora::test
