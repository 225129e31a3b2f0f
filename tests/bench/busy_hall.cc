#include "tests/bench/busy_hall.h"

#include <fstream>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "kernels/core/sampling.h"
#include "server/scene/shapes.h"
#include "tests/bench/public_mesh.h"
#include "tests/client/mirror/harness.h"
#include "tests/support/gltf_file.h"
#include "tests/support/walker.h"

namespace remora::test {
namespace {

namespace fs = std::filesystem;

// The open space between Sponza's columns, from its floor up.
constexpr dvec3 kHallLowM{-14, 3.98, -3};
constexpr dvec3 kHallHighM{11, 13, 1.5};
constexpr double kOrbitRadiusM = 0.3;
constexpr double kStrideM = 1.2;       // Two steps of a walker.
constexpr double kPhaseInFileRad = 1;  // In mid-step.
constexpr const char* kMoverMaterial = "Mover";

// A turned figure with a plinth, a waist and a head.
Primitive Statue() {
  constexpr int kRings = 49;
  std::vector<glm::vec2> profile;
  for (int i = 0; i <= kRings; ++i) {
    const float t = static_cast<float>(i) / kRings;
    const float radius_m = (0.24f + 0.07f * std::cos(14 * t)) * (1 - 0.4f * t);
    profile.emplace_back(i == 0 || i == kRings ? 0 : radius_m, 1.7f * t);
  }
  return Lathe(vec3(0), profile, 0, 49);
}

Mesh Walker() { return MakeWalker(0, 40, 25); }

Mesh ShapeOf(Mover mover) {
  if (mover == Mover::kWalker) return Baked(Walker(), WalkerPose(kPhaseInFileRad));
  if (mover == Mover::kStatue) return {{Statue()}};
  const float half_m = mover == Mover::kCrate ? 0.25f : 0.005f;
  return {{Box(vec3(-half_m), vec3(half_m), 0)}};
}

dvec3 PickHome(Mover mover, Random& random) {
  if (mover == Mover::kPebble) return {0, kHallLowM.y - 50, 0};
  const vec2 across = random.Next2();
  const double up = 0.03 + 0.97 * random.Next2().x;
  return mix(kHallLowM, kHallHighM, dvec3(across.x, mover == Mover::kCrate ? up : 0, across.y));
}

nlohmann::json AddPrimitive(GltfFile& file, const Primitive& shape, size_t material) {
  nlohmann::json primitive;
  primitive["attributes"]["POSITION"] = file.AddAccessor(shape.positions, "VEC3");
  vec3 low = shape.positions[0];
  vec3 high = low;
  for (const vec3 position : shape.positions) {
    low = min(low, position);
    high = max(high, position);
  }
  file.json["accessors"].back()["min"] = {low.x, low.y, low.z};
  file.json["accessors"].back()["max"] = {high.x, high.y, high.z};
  if (!shape.normals.empty()) {
    primitive["attributes"]["NORMAL"] = file.AddAccessor(shape.normals, "VEC3");
  }
  primitive["indices"] = file.AddAccessor(shape.indices, "SCALAR", 5125);
  primitive["material"] = material;
  return primitive;
}

// Returns the mesh's index.
size_t AddMesh(GltfFile& file, const Mesh& shape) {
  const size_t material = file.json["materials"].size();
  file.json["materials"].push_back(nlohmann::json::parse(
      R"({"pbrMetallicRoughness": {"baseColorFactor": [0.7, 0.45, 0.2, 1], "metallicFactor": 0}})"));
  const size_t mesh = file.json["meshes"].size();
  file.json["materials"][material]["name"] = kMoverMaterial;
  for (const Primitive& primitive : shape.primitives) {
    const nlohmann::json added = AddPrimitive(file, primitive, material);
    file.json["meshes"][mesh]["primitives"].push_back(added);
  }
  return mesh;
}

}  // namespace

BusyHall::BusyHall(Mover mover, int count) : mover_(mover) {
  const fs::path source = PathOfScene("sponza");
  GltfFile file{Scene()};
  file.json = nlohmann::json::parse(ReadFile(source));
  file.buffer = ReadFile(source.parent_path() / file.json["buffers"][0]["uri"].get<std::string>());
  file.buffer.append(-file.buffer.size() % 4, '\0');
  for (const nlohmann::json& image : file.json["images"]) {
    const std::string uri = image["uri"];
    folder_.Write(uri, ReadFile(source.parent_path() / uri));
  }

  const size_t mesh = AddMesh(file, ShapeOf(mover));
  Random random(11);
  for (int i = 0; i < count; ++i) {
    const dvec3 home_m = PickHome(mover, random);
    const vec2 gait = random.Next2();
    const double speed_m_s = (0.8 + 0.4 * gait.y) * (i % 2 == 0 ? 1 : -1);
    orbits_.push_back({absl::StrCat("Mover", i), home_m, 2 * std::numbers::pi * gait.x,
                       speed_m_s / kOrbitRadiusM});
    file.json["scenes"][0]["nodes"].push_back(file.json["nodes"].size());
    file.json["nodes"].push_back({{"name", orbits_.back().name},
                                  {"mesh", mesh},
                                  {"translation", {home_m.x, home_m.y, home_m.z}}});
  }
  folder_.Write(file.json["buffers"][0]["uri"].get<std::string>(), file.buffer);
  std::ofstream(path_) << file.json;
}

dvec3 BusyHall::PlaceAt(size_t i, double seconds) const {
  const Orbit& orbit = orbits_[i];
  const auto on_circle = [](double rad) { return dvec3(std::cos(rad), 0, std::sin(rad)); };
  return orbit.home_m + kOrbitRadiusM * (on_circle(orbit.phase_rad + orbit.rad_per_s * seconds) -
                                         on_circle(orbit.phase_rad));
}

std::vector<RemoraEdit> BusyHall::MovesAt(double seconds) {
  std::vector<RemoraEdit> moves;
  moves.reserve(count());
  for (size_t i = 0; i < count(); ++i) {
    moves.push_back({.kind = kRemoraSetNode,
                     .name = name(i).c_str(),
                     .fields = kRemoraFieldTranslation,
                     .node = {.translation_m = ToPublic(PlaceAt(i, seconds))}});
  }
  if (mover_ != Mover::kWalker) return moves;
  poses_.resize(count());
  public_poses_.resize(count());
  for (size_t i = 0; i < count(); ++i) {
    const double walked_m = kOrbitRadiusM * orbits_[i].rad_per_s * seconds;
    poses_[i] = WalkerPose(kPhaseInFileRad + 2 * std::numbers::pi * walked_m / kStrideM);
    public_poses_[i] = PublicPose(poses_[i]);
    moves[i].fields |= kRemoraFieldPose;
    moves[i].node.pose = &public_poses_[i];
  }
  return moves;
}

void BusyHall::SendRig(Client& editor) const {
  if (mover_ != Mover::kWalker) return;
  const Mesh mesh = Walker();
  const PublicMesh parts(mesh, kMoverMaterial);
  // A mesh is named after the first node that shows it.
  Must(editor.Apply(parts.Into({.kind = kRemoraSetMesh, .name = name(0).c_str()})));
}

RemoraEdit AddTorch() {
  RemoraEdit edit = CarryTorch(0)[0];
  edit.kind = kRemoraAddLight;
  std::swap(edit.name, edit.new_name);
  return edit;
}

std::vector<RemoraEdit> CarryTorch(double seconds) {
  const RemoraDouble3 position_m{5 * std::sin(0.3 * seconds), kHallLowM.y + 1.5, 0};
  return {{.kind = kRemoraSetLight,
           .name = "Torch",
           .fields = kRemoraFieldIntensity | kRemoraFieldPosition,
           .light = {.intensity = 1, .position_m = position_m}}};
}

double Drive(Client& editor, const Motion& motion, double from_s, double to_s,
             const std::stop_token& stop, double batches_per_s) {
  const Stopwatch clock;
  int batches = 0;
  while (from_s + clock.seconds() < to_s && !stop.stop_requested()) {
    Must(editor.Apply(motion(from_s + clock.seconds())));
    clock.SleepUntil(++batches / batches_per_s);
  }
  const double rate = batches / clock.seconds();
  if (!stop.stop_requested()) Must(editor.Apply(motion(to_s)));
  return rate;
}

}  // namespace remora::test
