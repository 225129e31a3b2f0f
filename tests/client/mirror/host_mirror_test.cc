#include "remora/host_mirror.h"

#include <gmock/gmock.h>

#include "proto/files/probe_pages.h"
#include "remora/remora_host.h"
#include "tests/client/glowing_box.h"
#include "tests/client/mirror/gpu_fixture.h"
#include "tests/client/mirror/host_engine.h"
#include "tests/support/loopback_proxy.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

std::vector<MeterAnswer> ReadWith(absl::StatusOr<LightMeter> meter,
                                  std::span<const MeterQuery> queries) {
  return Must(Must(std::move(meter)).Read(queries));
}

int CountDifferences(std::span<const MeterAnswer> a, std::span<const MeterAnswer> b) {
  int count = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    count += a[i].irradiance_lux != b[i].irradiance_lux || a[i].found != b[i].found ||
             a[i].level != b[i].level || a[i].confidence != b[i].confidence;
  }
  return count;
}

class HostMirrorTest : public GpuFixture {
 protected:
  // Notes the cells as the file rounds them.
  void Bake(std::span<const KeyedCell> cells, std::span<const ProbePtr> probes = {}) {
    CacheWriter writer({.lattice = lattice_});
    writer.AddCells(cells);
    AttachProbes(probes, writer);
    Must(writer.Commit(path_));
    const auto reader = Must(CacheReader::Open(path_));
    for (const RegionId region : reader->regions()) {
      ApplyTo(baked_, Must(reader->ReadCells(region)));
    }
  }

  // A metre apart, 12 by 2 by 2.
  std::vector<ProbePtr> RowOfProbes() {
    std::vector<ProbePtr> probes;
    for (int i = 0; i < 48; ++i) {
      ProbeMaps maps{std::vector<vec3>(kProbeTexels), std::vector(kSmallProbeTexels, 100.0f)};
      for (vec3& nits : maps.radiance_nits) nits = vec3(10 + i, 10 + random_() % 50, 60 - i);
      const Key key = ProbeKey({i / 4 - 6, i / 2 % 2 - 1, i % 2 - 1}, 4);
      probes.push_back(std::make_shared<Probe>(QuantizeProbe(key, 0x808080, maps, nullptr)));
    }
    return probes;
  }

  Client Open(RemoraClientOptions options) {
    options.baked_file = path_.c_str();
    return Must(Client::Open(options));
  }

  static void Stand(Client& client, dvec3 position_m) {
    Must(client.SetView({.position_m = ToPublic(position_m)}));
    Must(client.Wait(kHangTimeoutS));
  }

  // Until evictions have stopped coming back from its frames in flight.
  void Settle(Mirror& mirror, dvec3 origin_m) {
    for (int frame = 0; frame < 8; ++frame) Must(CatchUp(*gpu_, mirror, origin_m));
  }

  std::vector<MeterQuery> RandomQueries(float reach_m) {
    std::uniform_real_distribution<float> unit(-1, 1);
    const auto any = [&] { return vec3{unit(random_), unit(random_), unit(random_)}; };
    std::vector<MeterQuery> queries(1000);
    for (MeterQuery& query : queries) {
      query = {reach_m * any(), random_() % 2 == 0 ? MeterQuery::kViewFootprint : 0.15f,
               normalize(any()), normalize(any()), std::abs(unit(random_))};
    }
    return queries;
  }

  void CompareLight(const EngineCopy& table, const Mirror& mirror) {
    EXPECT_TRUE(table.Cells() == ReadTable(*gpu_, mirror.descriptor()));
    const gpu::Buffer copy = table.Upload(*gpu_);
    const std::vector<MeterQuery> queries = RandomQueries(0.6f);
    const auto answers = ReadWith(LightMeter::Create(*gpu_, copy.descriptor()), queries);
    EXPECT_EQ(CountDifferences(answers,
                               ReadWith(LightMeter::Create(*gpu_, mirror.descriptor()), queries)),
              0);
    EXPECT_GT(std::ranges::count(answers, 1u, &MeterAnswer::found), 100);
  }

  const Lattice lattice_{{5000.01, -20.02, -3000.03}};
  std::mt19937 random_{5};
  TemporaryFolder folder_;
  const std::string path_ = folder_ / "light.remora";
  CellWords baked_;
};

class HostBudgetTest : public HostMirrorTest, public testing::WithParamInterface<uint32_t> {};
INSTANTIATE_TEST_SUITE_P(Bytes, HostBudgetTest, testing::Values(1024, 100'000, UINT32_MAX));

TEST_P(HostBudgetTest, EveryUpdateLeavesASoundTableThroughFillsAndClears) {
  Bake(CellsOfThreeLevels(GetParam() == 1024 ? 500 : 4000, random_));
  Client client = Open({.table_slots = 1 << 14});
  Stand(client, lattice_.origin_m);
  HostEngine engine(client, GetParam());
  for (int round = 0; round < 5; ++round) {
    // Each fill but the last is cut short, if the budget makes it last that long.
    const size_t enough = round == 4 ? baked_.size() : 1 + random_() % baked_.size();
    bool began = false;
    client.impl()->session().RedeliverAll();
    ASSERT_TRUE(WaitUntil([&] {
      const bool up_to_date = engine.RunFrame(RandomEye(lattice_, random_));
      const CellWords cells = engine.table().Cells();
      EXPECT_EQ(cells.size(), engine.latest().cells);
      EXPECT_TRUE(std::ranges::includes(baked_, cells));
      EXPECT_TRUE(!up_to_date || cells == baked_);
      began |= cells.size() < enough;
      return up_to_date || (round < 4 && began && cells.size() >= enough);
    }));
  }
  EXPECT_GT(engine.most_bytes(), std::min<size_t>(GetParam() / 2, 32 * baked_.size()));

  engine.RunFrame(lattice_.origin_m);
  EXPECT_TRUE(engine.RunFrame(lattice_.origin_m));
  EXPECT_EQ(engine.last_bytes(), 0) << "nothing has changed";
}

TEST_P(HostBudgetTest, AFullTableGivesTheVulkanMirrorsLookupsAsTheViewMoves) {
  Bake(CellsOfThreeLevels(GetParam() == 1024 ? 1500 : 3000, random_));
  Client client = Open({.table_slots = 1024});
  Client other = Open({.table_slots = 1024});
  HostEngine engine(client, GetParam());
  Mirror mirror = Must(Mirror::Create(other, gpu_->mirror_options()));
  CellWords before;
  for (const int x : {-8, 8, -7}) {
    for (int frame = 0; frame < 10; ++frame) {
      const dvec3 passing_m = RandomEye(lattice_, random_);
      Must(client.SetView({.position_m = ToPublic(passing_m)}));
      engine.RunFrame(passing_m);
    }
    // From afar, so that both mirrors try all evicted cells again.
    Stand(client, lattice_.origin_m + 2.0);
    engine.RunFrame(lattice_.origin_m);
    const dvec3 eye_m = lattice_.Center(JoinKey(RemoraKey({x, 1, 2}, 0, 0)));
    Stand(client, eye_m);
    Stand(other, eye_m);
    ASSERT_EQ(client.state().cells, baked_.size());
    ASSERT_EQ(other.state().cells, baked_.size());
    engine.CatchUp(eye_m);
    Settle(mirror, eye_m);

    CompareLight(engine.table(), mirror);
    EXPECT_GT(engine.latest().cells, 1000);
    EXPECT_GE(engine.latest().evictions, baked_.size() - 1024);
    EXPECT_FALSE(engine.table().Cells() == before);
    before = engine.table().Cells();
  }
}

TEST_P(HostBudgetTest, ReflectionsAreTheVulkanMirrorsAfterProbesCameAndWent) {
  Bake(CellsOfThreeLevels(1000, random_), RowOfProbes());
  Client client = Open({.table_slots = 4096, .reflections = 1, .probe_slots = 16});
  std::optional<HostEngine> engine(std::in_place, client, GetParam());
  for (const double x_m : {-5, 5, -3, 0}) {
    Stand(client, lattice_.origin_m + dvec3(x_m, 0, 0));
    for (int frame = 0; frame < 20; ++frame) engine->RunFrame(lattice_.origin_m);
  }
  engine->CatchUp(lattice_.origin_m);
  EXPECT_EQ(client.state().probes, 16);
  EXPECT_LE(engine->most_bytes(), std::max<size_t>(GetParam(), 36'000));
  const gpu::Buffer table = engine->table().Upload(*gpu_);
  const gpu::Buffer maps = engine->probes().Upload(*gpu_);
  engine.reset();

  Mirror mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
  Settle(mirror, lattice_.origin_m);
  const std::vector<MeterQuery> queries = RandomQueries(1.2f);
  const auto reflect_with = [&](const gpu::Buffer& probes) {
    return ReadWith(LightMeter::ForReflections(*gpu_, table.descriptor(), probes.descriptor()),
                    queries);
  };
  const std::vector<MeterAnswer> answers = reflect_with(maps);
  EXPECT_EQ(CountDifferences(answers, ReadWith(LightMeter::ForReflections(*gpu_, mirror), queries)),
            0);
  const gpu::Buffer no_probes =
      Must(gpu_->Upload(std::vector<std::byte>(64), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT));
  EXPECT_GT(CountDifferences(answers, reflect_with(no_probes)), 700);
}

TEST_F(HostMirrorTest, CellsDoNotWaitForProbesThatFillTheBudget) {
  Bake(CellsOfThreeLevels(1000, random_), RowOfProbes());
  Client client = Open({.table_slots = 4096, .reflections = 1, .probe_slots = 16});
  Stand(client, lattice_.origin_m);
  HostEngine engine(client, 1024);
  int turns_of_probes = 0;
  ASSERT_TRUE(WaitUntil([&] {
    const uint64_t cells = engine.latest().cells;
    engine.RunFrame(lattice_.origin_m);
    if (engine.last_bytes() <= 1024) return cells == baked_.size();
    ++turns_of_probes;
    engine.RunFrame(lattice_.origin_m);
    EXPECT_EQ(engine.latest().probes.changed_count, 0);
    return false;
  }));
  EXPECT_EQ(turns_of_probes, 16);
}

TEST_F(HostMirrorTest, FollowsAServerThatComesBackWithAnotherLattice) {
  const std::string scene = WriteGlb(GlowingBox(10), folder_ / "box.glb");
  const auto serve = [&](const char* cell_size_m) {
    return Must(ServerProcess::Start({scene, "--sky", "0,0,0", "--cell-size", cell_size_m}));
  };
  auto server = serve("0.25");
  LoopbackProxy proxy(server->address());
  Client client = Must(Client::Open({.address = proxy.address().c_str(), .table_slots = 1 << 14}));
  std::optional<HostEngine> engine(std::in_place, client, 1024);
  const dvec3 eye_m(0, 0.5, 0);
  Must(client.SetView({.position_m = ToPublic(eye_m)}));
  const auto follow = [&](float cell_size_m) {
    ASSERT_TRUE(WaitUntil([&] {
      engine->RunFrame(eye_m);
      const RemoraClientState state = client.state();
      return state.cell_size_m == cell_size_m && state.cells > 100 && engine->latest().cells > 100;
    }));
  };
  follow(0.25f);
  auto next = serve("0.125");
  proxy.Redirect(next->address());
  server = std::move(next);
  follow(0.125f);
  server->Stop();
  ASSERT_TRUE(WaitUntil([&] { return client.state().connected == 0; }));
  engine->CatchUp(eye_m);
  const EngineCopy table = engine->table();
  engine.reset();

  Mirror mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
  Settle(mirror, eye_m);
  CompareLight(table, mirror);
}

TEST_F(HostMirrorTest, TheCApiFillsTheSameTableAndRefusesBadInput) {
  Bake(CellsOfThreeLevels(500, random_));
  const RemoraClientOptions options{.baked_file = path_.c_str(), .table_slots = 4096};
  RemoraClient* client = nullptr;
  ASSERT_EQ(remora_client_open(&options, &client), kRemoraOk) << remora_last_error();
  const RemoraView view{.position_m = ToPublic(lattice_.origin_m)};
  EXPECT_EQ(remora_client_set_views(client, &view, 1), kRemoraOk);
  EXPECT_EQ(remora_client_wait(client, kHangTimeoutS), kRemoraOk);

  RemoraHostMirror* mirror = nullptr;
  RemoraHostMirror* refused = nullptr;
  const RemoraHostMirrorOptions tiny{.bytes_per_update = 1023};
  EXPECT_EQ(remora_host_mirror_create(client, &tiny, &refused), kRemoraInvalidArgument);
  EXPECT_THAT(remora_last_error(), HasSubstr("bytes_per_update"));
  EXPECT_EQ(remora_host_mirror_create(nullptr, nullptr, &refused), kRemoraInvalidArgument);
  ASSERT_EQ(remora_host_mirror_create(client, nullptr, &mirror), kRemoraOk);
  EXPECT_EQ(remora_host_mirror_create(client, nullptr, &refused), kRemoraFailedPrecondition);
  remora_host_mirror_destroy(refused);
  remora_client_close(client);  // The mirror keeps what it needs.

  EXPECT_EQ(remora_host_mirror_latest(mirror)->table.size, 256 + 36 * 4096);
  EXPECT_LT(remora_host_mirror_latest(mirror)->probes.size, 64);
  EngineCopy table;
  EXPECT_TRUE(WaitUntil([&] {
    const RemoraHostFrame frame;
    table.Take(remora_host_mirror_update(mirror, &frame)->table);
    return remora_host_mirror_latest(mirror)->up_to_date != 0;
  }));
  EXPECT_TRUE(table.Cells() == baked_);
  remora_host_mirror_destroy(mirror);
}

TEST(HostExample, PrintsTheLightBeforeAndAfterItsEdit) {
  const auto server = ServeScene(GlowingBox(10));
  const Outcome run = RunProgram({"remora-host-example", server->address(), "40", "0.1", "0", "0"});
  ASSERT_EQ(run.status, 0) << run.err;
  const auto lux_after = [&](const std::string& label) {
    return std::stod(run.out.substr(run.out.find(label) + label.size()));
  };
  EXPECT_NEAR(lux_after("before: ") / GlowingBoxLux(10), 1, 0.03);
  EXPECT_NEAR(lux_after("after: ") / GlowingBoxLux(40), 1, 0.03);
  EXPECT_EQ(RunProgram({"remora-host-example", server->address(), "4x", "0", "0", "0"}).status, 2);
}

}  // namespace
}  // namespace remora::test
