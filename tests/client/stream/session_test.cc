// Real sessions against a real server, and against baked files.
#include "client/stream/session.h"

#include <gtest/gtest.h>

#include <limits>
#include <numbers>
#include <random>

#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "server/scene/shapes.h"
#include "tests/support/loopback_proxy.h"
#include "tests/support/server_process.h"
#include "tests/support/stream_client.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

using namespace std::chrono_literals;

constexpr float kPi = std::numbers::pi_v<float>;
constexpr float kGlowLux = 200 * kPi;  // In a closed room of 100 cd/m^2 and albedo 0.5.

// Two rooms with a wall of 2 cm between them, which the one at negative x glows on its side of.
Scene TwoRooms() {
  Scene scene;
  const int glowing = AddMaterial(scene, "Glowing", vec3(0.5f), vec3(100));
  const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
  for (const float side : {-1.0f, 1.0f}) {
    const int material = side < 0 ? glowing : grey;
    const vec3 corner(side < 0 ? -2 : 0, 0, -1);
    const vec3 x(2, 0, 0);
    const vec3 y(0, 2, 0);
    const vec3 z(0, 0, 2);
    AddObject(scene, side < 0 ? "Bright" : "Dark",
              {Quad(corner, z, x, material), Quad(corner + y, x, z, material),
               Quad(corner, x, y, material), Quad(corner + z, y, x, material),
               side < 0 ? Quad(corner, y, z, material) : Quad(corner + x, z, y, material)});
  }
  AddObject(scene, "Partition",
            {Quad({-0.01, 0, -1}, {0, 0, 2}, {0, 2, 0}, glowing),
             Quad({0.01, 0, -1}, {0, 2, 0}, {0, 0, 2}, grey)});
  return scene;
}

// A lamp in a box around the origin, and a glowing box far away.
Scene LampAndElsewhere() {
  Scene scene;
  AddObject(scene, "Room",
            {Inverted(Box({-1, 0, -1}, {1, 2, 1}, AddMaterial(scene, "Grey", vec3(0.5f))))});
  AddObject(scene, "Elsewhere",
            {Inverted(Box({99, 0, -1}, {101, 2, 1},
                          AddMaterial(scene, "Glowing", vec3(0.5f), vec3(100))))});
  AddPointLight(scene, "Lamp", {0, 1, 0}, 100);
  return scene;
}

SpotRequest FloorAt(double x) { return {{x, 0, 0.2}, {0, 1, 0}}; }

CellBits CellsOfFile(const std::string& path) {
  const auto file = CacheReader::Open(path).value();
  CellBits cells;
  for (const RegionId region : file->regions())
    ApplyChanges(file->ReadCells(region).value(), cells);
  return cells;
}

class SessionTest : public testing::Test {
 protected:
  void Serve(const Scene& scene, Arguments arguments = {}) {
    server.reset();
    arguments.push_back(WriteGlb(scene, folder / "scene.glb"));
    for (const auto& [flag, value] : {std::pair{"--cell-size", "0.25"}, {"--sky", "0,0,0"}}) {
      if (std::count(arguments.begin(), arguments.end(), flag) == 0)
        arguments.insert(arguments.end(), {flag, value});
    }
    server = ServerProcess::Start(arguments).value();
  }

  TemporaryFolder folder;
  std::unique_ptr<ServerProcess> server;
};

TEST_F(SessionTest, ALampSwitchedOffLeavesNoLightEvenForAClientThatWasElsewhere) {
  Serve(LampAndElsewhere());
  const StreamClient traveller(server->address());
  const StreamClient resident(server->address());
  traveller.Watch({FloorAt(-0.5), FloorAt(0.5)});
  resident.Watch({FloorAt(-0.5)});
  ASSERT_TRUE(WaitUntil([&] {
    return traveller.Read(FloorAt(0.5)).confidence >= 4 &&
           resident.Read(FloorAt(-0.5)).confidence >= 4;
  }));
  const float lit_lux = traveller.Read(FloorAt(0.5)).irradiance_lux.y;
  ASSERT_GT(lit_lux, 20);
  traveller.Watch({FloorAt(100)});
  ASSERT_TRUE(
      WaitUntil([&] { return traveller.Read(FloorAt(100)).irradiance_lux.y > kGlowLux / 2; }));

  const uint64_t revision = resident.SetIntensity("Lamp", 0);
  ASSERT_TRUE(resident.CatchUp(revision));
  EXPECT_EQ(resident->scene()->lights(0).values().intensity(), 0);
  ASSERT_TRUE(resident.Settle());
  EXPECT_TRUE(resident.Read(FloorAt(-0.5)).found);
  EXPECT_LT(resident.Read(FloorAt(-0.5)).irradiance_lux.y, lit_lux / 100);

  ASSERT_TRUE(traveller.CatchUp(revision));
  traveller.Watch({FloorAt(0.5)});
  ASSERT_TRUE(traveller.Settle());
  EXPECT_TRUE(traveller.Read(FloorAt(0.5)).found);
  EXPECT_LT(traveller.Read(FloorAt(0.5)).irradiance_lux.y, lit_lux / 100);
}

TEST_F(SessionTest, MovingThePartitionLightsTheDarkRoomAndPuttingItBackDarkensIt) {
  Serve(TwoRooms());
  const StreamClient client(server->address());
  const std::vector<SpotRequest> dark = {FloorAt(0.05), FloorAt(1.2), {{2, 1, 0}, {-1, 0, 0}}};
  const auto move_partition = [&](double y) {
    v1::Edit edit;
    edit.mutable_set_node()->mutable_node()->set_name("Partition");
    WriteVec3({0, y, 0}, edit.mutable_set_node()->mutable_values()->mutable_translation_m());
    return client.CatchUp(client.Edit(edit));
  };
  client.Watch(dark);
  ASSERT_TRUE(client.Settle());
  ASSERT_TRUE(move_partition(50));
  for (const SpotRequest& spot : dark) EXPECT_GT(client.Read(spot).irradiance_lux.y, kGlowLux / 20);
  ASSERT_TRUE(move_partition(0));
  ASSERT_TRUE(client.Settle());
  for (const SpotRequest& spot : dark) {
    EXPECT_TRUE(client.Read(spot).found);
    EXPECT_LT(client.Read(spot).irradiance_lux.y, kGlowLux / 100);
  }
}

TEST_F(SessionTest, EveryMirrorEndsEqualToTheServerThroughASlowLinkThatBreaks) {
  Serve(TwoRooms(), {"--cache", folder / "cache", "--save-interval", "0.5"});
  LoopbackProxy proxy(server->address(), {150ms, 500e3});
  const StreamClient editor(server->address());
  // The bright room's floor, ceiling and three of its walls. Views would cost many more paths.
  std::vector<SpotRequest> spots;
  for (const double x : {-1.75, -1.25, -0.75, -0.25}) {
    for (const double t : {-0.75, -0.25, 0.25, 0.75}) {
      spots.insert(spots.end(), {{{-2, -x, t}, {1, 0, 0}},
                                 {{x, 0, t}, {0, 1, 0}},
                                 {{x, 2, t}, {0, -1, 0}},
                                 {{x, 1 + t, -1}, {0, 0, 1}},
                                 {{x, 1 + t, 1}, {0, 0, -1}}});
    }
  }
  std::vector<StreamClient> clients;
  for (int i = 0; i < 3; ++i) {
    clients.emplace_back(proxy.address()).Watch(spots);
    clients.back().Mirror();
  }
  v1::Edit edit;
  edit.mutable_set_material()->mutable_material()->set_name("Glowing");
  uint64_t revision = 0;
  for (uint64_t cut = 1; cut <= 3; ++cut) {
    edit.mutable_set_material()->mutable_emission_nits()->set_g(100 * static_cast<float>(cut));
    const uint64_t bricks = clients[0]->state().bricks_checked;
    revision = editor.Edit(edit);
    ASSERT_TRUE(WaitUntil([&] { return clients[0]->state().bricks_checked > bricks; }));
    const uint64_t connections = clients[0]->state().connections;
    proxy.Cut();
    ASSERT_TRUE(WaitUntil([&] { return clients[0]->state().connections > connections; }));
    clients[1].Mirror();
  }

  // The server saves what it has now and again. Of that, each client must have all that it wants.
  CellBits saved;
  const auto has_all = [&](StreamClient& client) {
    const SessionState state = client->state();
    return state.settled && state.lit_revision == revision && client.Mirror() == saved;
  };
  ASSERT_TRUE(WaitUntil([&] {
    if (!std::filesystem::exists(folder / "cache")) return false;
    if (!clients[0]->state().settled) return false;
    saved = CellsOfFile(folder / "cache");
    const Demand demand(*clients[0]->state().lattice, {}, spots);
    std::erase_if(saved, [&](auto& cell) { return demand.Remoteness(BrickOf(cell.first)) > 1; });
    return std::ranges::all_of(clients, has_all);
  }));
  EXPECT_GT(saved.size(), 400);
  for (const StreamClient& client : clients) {
    EXPECT_EQ(client->state().mismatches, 0);
    EXPECT_NEAR(client.Read(FloorAt(-1)).irradiance_lux.y, 3 * kGlowLux, 0.09 * kGlowLux);
  }
}

TEST_F(SessionTest, ShadesThroughARestartAndThenFetchesOnlyWhatDiffers) {
  Serve(TwoRooms(), {"--cache", folder / "cache"});
  LoopbackProxy proxy(server->address());
  StreamClient client(proxy.address());
  client.Watch({FloorAt(-1)});
  ASSERT_TRUE(client.Settle());
  const auto restart = [&](Arguments arguments) {
    const uint64_t epoch = client->state().epoch;
    Serve(TwoRooms(), std::move(arguments));
    proxy.Redirect(server->address());
    return WaitUntil([&] { return client->state().epoch != epoch; }) && client.Settle();
  };
  ASSERT_EQ(server->Stop().status, 0);
  ASSERT_TRUE(WaitUntil([&] { return absl::IsUnavailable(client->state().error); }));
  EXPECT_NEAR(client.Read(FloorAt(-1)).irradiance_lux.y, kGlowLux, kGlowLux * 0.03);
  std::filesystem::copy_file(folder / "cache", folder / "shipped");

  // The first restart brings what the world lit in its last moments. From then on nothing differs.
  ASSERT_TRUE(restart({"--cache", folder / "cache", "--no-trace"}));
  const SessionState first = client->state();
  ASSERT_TRUE(restart({"--cache", folder / "cache", "--no-trace"}));
  EXPECT_EQ(client->state().error, absl::OkStatus());
  EXPECT_EQ(client->state().bricks_checked, first.bricks_checked);
  EXPECT_EQ(client->state().cells, first.cells);

  // So does a game that starts from a shipped file, and asks for its light once connected.
  SessionOptions options;
  options.file = folder / "shipped";
  const StreamClient game(server->address(), options);
  ASSERT_TRUE(WaitUntil([&] { return game->state().connected; }));
  game.Watch({FloorAt(-1)});
  ASSERT_TRUE(game.Settle());
  EXPECT_NEAR(game.Read(FloorAt(-1)).irradiance_lux.y, kGlowLux, kGlowLux * 0.03);
  EXPECT_EQ(game.ServerStats().bricks_sent(), 0);

  // A server on another lattice has the client start afresh.
  client.Mirror();
  ASSERT_TRUE(restart({"--cell-size", "0.5", "--cache", folder / "other"}));
  EXPECT_EQ(client->state().lattice->cell_size_m, 0.5f);
  EXPECT_NEAR(client.Read(FloorAt(-1)).irradiance_lux.y, kGlowLux, kGlowLux * 0.03);
  server.reset();
  ASSERT_TRUE(WaitUntil([&] { return !client->state().connected; }));
  EXPECT_EQ(client.Mirror().size(), client->state().cells);
}

TEST_F(SessionTest, ARayBringsTheLightWhereItLands) {
  Serve(LampAndElsewhere());
  const StreamClient client(server->address());
  ASSERT_TRUE(
      client->SubmitRays(std::vector<RayRequest>{{{100, 1, 0.2}, {0, -1, 0}, 0, 600}}).ok());
  ASSERT_TRUE(client.Settle());
  EXPECT_NEAR(client.Read(FloorAt(100)).irradiance_lux.y, kGlowLux, kGlowLux * 0.03);
  EXPECT_EQ(client.Read(FloorAt(100)).level, 0);
  EXPECT_EQ(client->state().rays_accepted, 1);
}

TEST_F(SessionTest, OneClientsSamplesLightAnothersCells) {
  Serve(LampAndElsewhere(), {"--no-trace"});
  const StreamClient viewer(server->address());
  const StreamClient tracer(server->address());
  viewer.Watch({FloorAt(0)});
  std::mt19937_64 random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  // Uniform directions under a uniform 50 cd/m^2.
  const auto submit = [&](uint64_t revision) {
    std::vector<RadianceSample> samples(4000);
    for (RadianceSample& sample : samples) {
      const float up = unit(random);
      const float angle = 2 * kPi * unit(random);
      const vec2 across = vec2(std::cos(angle), std::sin(angle)) * std::sqrt(1 - up * up);
      sample = {dvec3{unit(random) - 0.5, 0, unit(random) - 0.3},
                {0, 1, 0},
                0,
                {across.x, up, across.y},
                vec3(50),
                0.5f / kPi};
    }
    samples[0].radiance_nits.x = std::numeric_limits<float>::infinity();
    const SessionState before = tracer->state();
    EXPECT_EQ(tracer->SubmitSamples(samples, revision), absl::OkStatus());
    EXPECT_TRUE(
        WaitUntil([&] { return tracer->state().samples_dropped > before.samples_dropped; }));
    return tracer->state().samples_dropped - before.samples_dropped;
  };
  EXPECT_EQ(submit(7), 4000);
  EXPECT_TRUE(WaitUntil([&] {
    EXPECT_EQ(submit(0), 1);
    return std::abs(viewer.Read(FloorAt(0)).irradiance_lux.y / (50 * kPi) - 1) < 0.02;
  }));
}

TEST_F(SessionTest, TheSwarmWalksAndChecksWhatItGets) {
  // A run that ends before its players have new light is repeated for longer, on a cold world.
  nlohmann::json report;
  for (int seconds = 1; report["connected"] != 8 || !report["latency_p99_ms"].is_number();
       seconds *= 2) {
    ASSERT_LE(seconds, 64);
    Serve(TwoRooms());
    const Outcome swarm = RunProgram({"remora", "swarm", server->address(), "--clients", "8",
                                      "--seconds", std::to_string(seconds), "--json"});
    ASSERT_EQ(swarm.status, 0) << swarm.err;
    report = nlohmann::json::parse(swarm.out);
  }
  EXPECT_GT(report["bricks"], 0);
  EXPECT_GT(report["mean_kbit_s"], 0);
  EXPECT_EQ(report["mismatches"], 0);
}

class FileSession : public testing::Test {
 protected:
  FileSession() {
    CacheWriter writer({});
    writer.AddCells(Floor(128, 100));
    options.file = folder.Write("baked", writer.Serialize());
    options.table_cells = 8192;
  }

  TemporaryFolder folder;
  SessionOptions options;
};

TEST_F(FileSession, PagesAroundTheViewWithinItsTable) {
  StreamClient client("", options);
  const CellBits baked = CellsOfFile(options.file);
  for (const double x : {-6, 6, -6}) {
    client.Look({{x, 1, 0}});
    ASSERT_TRUE(client.Settle());
    EXPECT_NEAR(client.Read(FloorAt(x)).irradiance_lux.y, 100, 6);
    EXPECT_FALSE(client.Read(FloorAt(-x)).found);
    const CellBits& mirror = client.Mirror();
    EXPECT_EQ(mirror.size(), options.table_cells);
    EXPECT_TRUE(std::includes(baked.begin(), baked.end(), mirror.begin(), mirror.end()));
  }
  EXPECT_TRUE(absl::IsFailedPrecondition(client->SubmitRays({})));
}

TEST_F(FileSession, HandsOverAgainWhatTheGpuEvicted) {
  StreamClient client("", options);
  client.Watch({FloorAt(0)});
  ASSERT_TRUE(client.Settle());
  const CellBits mirror = client.Mirror();
  const Key evicted = mirror.begin()->first;
  client->Redeliver(std::vector<Key>{evicted, evicted, 0, JoinKey(RemoraKey({}, 9, 0))});
  CellBits again;
  std::vector<KeyedCell> changes(16);
  ASSERT_TRUE(WaitUntil([&] {
    const TakenChanges taken = client->TakeChanges(changes);
    ApplyChanges({changes.data(), taken.count}, again);
    return !taken.more;
  }));
  EXPECT_EQ(again, CellBits{*mirror.begin()});
  client->RedeliverAll();
  EXPECT_EQ(client.Mirror(), mirror);
}

TEST_F(FileSession, ServesWhileTheServerIsAway) {
  const auto server = ServerProcess::Start().value();
  const LoopbackProxy proxy(server->address());
  server->Stop();
  const StreamClient client(proxy.address(), options);
  client.Look({{0, 1, 0}});
  EXPECT_TRUE(WaitUntil([&] { return client.Read(FloorAt(0)).found; }));
  ASSERT_TRUE(WaitUntil([&] { return !client->state().error.ok(); }));
  EXPECT_TRUE(absl::StrContains(client->state().error.message(), "can't reach " + proxy.address()));
  EXPECT_FALSE(client->state().settled);
}

TEST_F(FileSession, ReportsADamagedPageAndReadsTheOthers) {
  std::string bytes = ReadFile(options.file);
  bytes.back() ^= 1;
  options.file = folder.Write("damaged", bytes);
  const StreamClient client("", options);
  client.Watch({FloorAt(0), {{7.9, 0, 7.9}, {0, 1, 0}}});
  ASSERT_TRUE(client.Settle());
  EXPECT_TRUE(absl::IsDataLoss(client->state().error));
  EXPECT_TRUE(client.Read(FloorAt(0)).found);
}

TEST_F(FileSession, RefusesWhatMakesNoSense) {
  EXPECT_TRUE(absl::IsInvalidArgument(Session::Open({}).status()));
  const StreamClient client("", options);
  EXPECT_TRUE(
      absl::IsInvalidArgument(client->SetViews(std::vector<ViewRequest>{{dvec3(std::nan(""))}})));
  EXPECT_TRUE(absl::IsResourceExhausted(client->SetSpots(std::vector<SpotRequest>(kMaxSpots + 1))));
  for (const char* address :
       {"", "localhost", ":80", "localhost:0", "localhost:x", "http://localhost:80"}) {
    options.server.emplace().address = address;
    EXPECT_TRUE(absl::IsInvalidArgument(Session::Open(options).status())) << address;
  }
}

}  // namespace
}  // namespace remora::test
