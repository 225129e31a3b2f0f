// What a player loses to a neighbour who misbehaves, in another world of its server or in its own.
// The player lives through the same scene three times, each on a new server: alone, beside an
// ordinary neighbour, and beside the bad one.

#include <glm/gtc/quaternion.hpp>

#include "absl/strings/str_cat.h"
#include "server/scene/shapes.h"
#include "tests/bench/player.h"
#include "tests/bench/troublemakers.h"
#include "tests/bench/view_points.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

constexpr int kSunMoves = 4;
constexpr float kSunMoveDegrees = 20;
// What the hoarder may add to its world. Less leaves no room for the nodes of its huge reply; more
// takes longer to fill.
constexpr uint64_t kSpareMib = 320;
constexpr double kPatienceS = 20;  // For a stream to open or to end.

constexpr char kOwnWorld[] = "own";
constexpr char kOtherWorld[] = "other";

// The scene, and what else suits the back end.
struct Setting {
  Scene scene;
  std::string path;
  Camera camera;
  std::string cell_size_m;
  std::string cells;  // Several times what the player wants, and less than a greedy viewer does.
  double step_s = 0;  // From the player's arrival to the first move of the sun, and between moves.
  uint32_t truth_paths = 0;
  dvec3 low_m{0};  // The box that neighbours look from.
  dvec3 high_m{0};
};

Setting Sponza() {
  const Camera camera = CameraOf({"sponza", "CameraMain"});
  return {SceneNamed("sponza"), PathOfScene("sponza"), camera,     "0.0625", "1048576", 2,
          kViewPaths,           {-12, 0.5, -5},        {12, 10, 5}};
}

// A half-roofed yard on a plain.
Setting Yard(const TemporaryFolder& folder) {
  Scene scene;
  const int sand = AddMaterial(scene, "Sand", {0.6f, 0.5f, 0.4f});
  AddObject(
      scene, "Yard",
      {Box({-4.2f, 0, -3.2f}, {4.2f, 3, -3}, sand), Box({-4.2f, 0, 3}, {4.2f, 3, 3.2f}, sand),
       Box({-4.2f, 0, -3}, {-4, 3, 3}, sand), Box({4, 0, -3}, {4.2f, 3, 3}, sand),
       Box({-4.2f, 3, -3.2f}, {1, 3.2f, 3.2f}, sand), Box({-1, 0, -1.5f}, {0, 1, -0.5f}, sand)});
  AddObject(scene, "Plain", {Quad({-300, 0, -300}, {0, 0, 600}, {600, 0, 0}, sand)});
  AddSun(scene, "Sun", normalize(vec3(-0.3f, -1, 0.2f)), 20000);
  AddCamera(scene, "Camera", {3, 1.7, 2}, {-4, 1, -1});
  scene.sky.radiance_nits = vec3(2000);
  const std::string path = WriteGlb(scene, folder / "yard.glb");
  return {scene, path, scene.cameras[0], "0.25", "131072", 4, 4096, {20, 0.2, 20}, {280, 3, 280}};
}

// What all three runs have in common.
struct Script {
  Script() {
    for (int turned = 0; turned < 2; ++turned) {
      Scene scene = setting.scene;
      scene.lights.at(0).direction = SunDirection(turned);
      truths[turned] = TraceView(scene, setting.camera, setting.truth_paths);
    }
  }

  // Even moves bring it back to where the scene has it.
  [[nodiscard]] vec3 SunDirection(int move) const {
    const vec3 direction = setting.scene.lights.at(0).direction;
    const vec3 axis = normalize(cross(direction, vec3(0, 0, 1)));
    return glm::angleAxis(glm::radians(move % 2 == 0 ? 0 : kSunMoveDegrees), axis) * direction;
  }

  void MoveSun(const StreamClient& editor, int move) const {
    v1::LightValues values;
    WriteVec3(SunDirection(move), values.mutable_direction());
    editor.SetLight(setting.scene.lights.at(0).name, values);
  }

  TemporaryFolder folder;
  Setting setting = OnGpu() ? Sponza() : Yard(folder);
  std::array<Truth, 2> truths;
};

std::string TokenOf(const std::string& subject) { return "a-token-for-the-benchmark-" + subject; }

// A server with the player's world, and a player who is connected to it but has yet to look.
class Visit {
 public:
  // With `other_mib` it has a second world too. 0 sets no budget for that.
  explicit Visit(const Script& script, std::optional<uint64_t> other_mib = {})
      : script_(script),
        server_(StartServer(other_mib)),
        player_({.address = server_->address().c_str(),
                 .world = kOwnWorld,
                 .token = TokenOf("player").c_str()}),
        editor_(Connect("editor", kOwnWorld)) {}

  [[nodiscard]] const ServerProcess& server() const { return *server_; }
  [[nodiscard]] v1::Stats stats() const { return editor_.ServerStats(); }

  [[nodiscard]] ConnectionOptions As(const std::string& subject, const std::string& world) const {
    ConnectionOptions options;
    options.address = server_->address();
    options.world = world;
    options.token = TokenOf(subject);
    return options;
  }

  // Returns once the stream is open.
  [[nodiscard]] StreamClient Connect(const std::string& subject, const std::string& world) const {
    SessionOptions options;
    options.server = As(subject, world);
    StreamClient client("", options);
    if (!WaitUntil([&] { return client->state().connected; }, kPatienceS)) {
      throw std::runtime_error(subject + " can't connect: " + client->state().error.ToString());
    }
    return client;
  }

  void RevokeGuest() const { WriteTokens({"player", "editor", "neighbour", "staller"}); }

  // The player arrives, and the sun moves to and fro. The picture is judged just before each next
  // move, and the pictures' pixels are pooled.
  void Judge(Figures& figures, const std::string& prefix) {
    const Setting& setting = script_.setting;
    const v1::Stats before = stats();
    const Stopwatch clock;
    player_.Look(ViewerAt(setting.camera));
    clock.SleepUntil(setting.step_s);
    Reading pooled;
    Truth pooled_truth;
    for (int move = 1; move <= kSunMoves; ++move) {
      script_.MoveSun(editor_, move);
      const Truth& truth = script_.truths[move % 2];
      const Reading reading = player_.ReadAt(clock, setting.step_s * (move + 1), truth.points);
      pooled.lux.insert(pooled.lux.end(), reading.lux.begin(), reading.lux.end());
      pooled.misses_pct += reading.misses_pct / kSunMoves;
      pooled_truth.lux.insert(pooled_truth.lux.end(), truth.lux.begin(), truth.lux.end());
    }
    Report(figures, prefix, pooled, pooled_truth);
    // A stream that is down now has been lost too.
    const RemoraClientState state = player_.state();
    figures.counters[prefix + "reconnections"] =
        static_cast<double>(state.connections - (state.connected != 0 ? 1 : 0));
    // Whether a loss comes from fewer turns on the device, or from slower ones.
    const v1::Stats after = stats();
    const double seconds = clock.seconds();
    figures.counters[prefix + "ticks_per_s"] =
        static_cast<double>(after.ticks() - before.ticks()) / seconds;
    figures.counters[prefix + "device_share_pct"] =
        (after.busy_ms() - before.busy_ms()) / (10 * seconds);
    figures.counters[prefix + "Mrays_s"] =
        static_cast<double>(after.rays() - before.rays()) / 1e6 / seconds;
  }

 private:
  void WriteTokens(const std::vector<std::string>& subjects) const {
    std::string text;
    for (const std::string& subject : subjects) {
      absl::StrAppend(&text, "[[token]]\nsecret = '", TokenOf(subject), "'\nsubject = '", subject,
                      "'\nrole = 'editor'\nworlds = ['*']\n");
    }
    std::filesystem::rename(folder_.Write("new.toml", text), folder_ / "tokens.toml");
  }

  [[nodiscard]] std::unique_ptr<ServerProcess> StartServer(
      std::optional<uint64_t> other_mib) const {
    const Setting& setting = script_.setting;
    const auto world = [&](const char* name) {
      return absl::StrCat("[worlds.", name, "]\nscene = '",
                          std::filesystem::absolute(setting.path).string(), "'\n");
    };
    std::string config = world(kOwnWorld);
    if (other_mib) absl::StrAppend(&config, world(kOtherWorld), "memory = ", *other_mib, "\n");
    WriteTokens({"player", "editor", "neighbour", "staller", "guest"});
    const vec3 sky = setting.scene.sky.radiance_nits;
    return ServerProcess::Start({"--config", folder_.Write("worlds.toml", config), "--tokens",
                                 folder_ / "tokens.toml", "--sky",
                                 absl::StrCat(sky.r, ",", sky.g, ",", sky.b), "--cells",
                                 setting.cells, "--cell-size", setting.cell_size_m, "--backend",
                                 BestBackendName()})
        .value();
  }

  const Script& script_;
  TemporaryFolder folder_;
  std::unique_ptr<ServerProcess> server_;
  Player player_;
  StreamClient editor_;
};

uint32_t NodeOfSmallestMesh(const Scene& scene) {
  std::pair<size_t, uint32_t> least{SIZE_MAX, 0};
  for (const Node& node : scene.nodes) {
    if (node.mesh < 0) continue;
    size_t indices = 0;
    for (const Primitive& part : scene.meshes[node.mesh]->primitives)
      indices += part.indices.size();
    least = std::min(least, {indices, node.id});
  }
  return least.second;
}

ViewRequest OrdinaryView(const Setting& setting) {
  return {mix(setting.low_m, setting.high_m, dvec3(0.7, 0.2, 0.5)), {1, 0, 0}};
}

// The neighbour has one view, and moves its own sun so often that its world takes every turn on the
// device. Returns that world's memory in MiB.
uint64_t BesideABusyWorld(Figures& figures, const Script& script) {
  Visit visit(script, 0);
  const StreamClient neighbour = visit.Connect("neighbour", kOtherWorld);
  neighbour.Look(OrdinaryView(script.setting));
  Repeater editing(0.5, [&, move = 0]() mutable { script.MoveSun(neighbour, ++move); });
  visit.Judge(figures, "baseline_busy_");
  editing.Stop();
  return neighbour.ServerStats().memory_bytes() >> 20;
}

void BesideAnAbusedWorld(Figures& figures, const Script& script, uint64_t budget_mib) {
  const Setting& setting = script.setting;
  Visit visit(script, budget_mib);
  const StreamClient guest = visit.Connect("guest", kOtherWorld);
  const StreamClient staller = visit.Connect("staller", kOtherWorld);
  Hoarder hoarder(visit.As("neighbour", kOtherWorld), NodeOfSmallestMesh(setting.scene));
  GreedyViewer greedy(visit.As("neighbour", kOtherWorld), setting.low_m, setting.high_m);
  const std::vector<std::unique_ptr<Call>> stalled = StallCalls(*staller->connection());

  // These two begin while the player is judged.
  std::future<std::unique_ptr<ConnectionCrowd>> crowd = std::async(std::launch::async, [&] {
    Stopwatch().SleepUntil(setting.step_s);
    auto connections = std::make_unique<ConnectionCrowd>(visit.server());
    visit.RevokeGuest();
    return connections;
  });
  visit.Judge(figures, "");

  figures.counters["revoked_streams_open"] = guest->state().connected ? 1 : 0;
  crowd.get().reset();
  greedy.Stop(figures);
  hoarder.Stop(figures);
  // It throws unless the server accepts again, now that the crowd has gone.
  static_cast<void>(visit.Connect("player", kOwnWorld));
}

void OtherWorld(Figures& figures) {
  const Script script;
  Visit(script, 0).Judge(figures, "baseline_idle_");
  const uint64_t used_mib = BesideABusyWorld(figures, script);
  BesideAnAbusedWorld(figures, script, used_mib + kSpareMib);
}

void SameWorld(Figures& figures) {
  const Script script;
  Visit(script).Judge(figures, "baseline_idle_");
  {
    Visit visit(script);
    const StreamClient neighbour = visit.Connect("neighbour", kOwnWorld);
    neighbour.Look(OrdinaryView(script.setting));
    visit.Judge(figures, "baseline_busy_");
  }
  // The greedy viewer is there first.
  Visit visit(script);
  GreedyViewer greedy(visit.As("neighbour", kOwnWorld), script.setting.low_m,
                      script.setting.high_m);
  Stopwatch().SleepUntil(script.setting.step_s);
  figures.counters["table_load_at_arrival_pct"] = 100 * visit.stats().table_load();
  visit.Judge(figures, "");
  greedy.Stop(figures);
  figures.counters["evictions"] = static_cast<double>(visit.stats().evictions());
}

const bool kNeighbourBenchmarks =
    Measure("Neighbour/OtherWorld", OtherWorld) && Measure("Neighbour/SameWorld", SameWorld);

}  // namespace
}  // namespace remora::test
