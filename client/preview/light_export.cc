#include "client/preview/light_export.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numbers>

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/preview/render_scene.h"
#include "proto/files/cache_file.h"

namespace remora::preview {
namespace {

using Json = nlohmann::ordered_json;

// An export is known by this text among its first bytes.
constexpr const char* kGenerator = "Remora light export";
constexpr size_t kHeadBytes = 128;

constexpr double kRightAngle = std::numbers::pi / 2;

Json ToJson(dvec3 v) { return {v.x, v.y, v.z}; }

// glTF wants 0 <= inner < outer <= a right angle. The nearest doubles round to the same floats.
Json Cone(double inner_rad, double outer_rad) {
  outer_rad = std::clamp(outer_rad, std::numeric_limits<double>::min(), kRightAngle);
  return {{"innerConeAngle", std::min(inner_rad, outer_rad * (1 - 1e-12))},
          {"outerConeAngle", outer_rad}};
}

Json Extras(const RemoraLightValues& values) {
  Json extras = Json::object();
  if (values.kind == kRemoraRectangleLight) {
    extras = {{"shape", "rectangle"}, {"width", values.width_m}, {"height", values.height_m}};
  }
  if (values.radius_m > 0) extras["radius"] = values.radius_m;
  if (values.angular_diameter_rad > 0) extras["angularDiameter"] = values.angular_diameter_rad;
  if (values.no_shadow != 0) extras["noShadow"] = true;
  if (values.baked != 0) extras["baked"] = true;
  if (values.muted != 0) extras["muted"] = true;
  return extras;
}

Json LightOf(const RemoraSceneLight& light) {
  const RemoraLightValues& values = light.values;
  const dvec3 color = ToGlm(values.color);
  const double peak = std::max({color.r, color.g, color.b, 1.0});  // glTF's colours end at 1.
  Json json = {{"name", light.name},
               {"type", values.kind == kRemoraDirectionalLight ? "directional"
                        : values.kind == kRemoraPointLight     ? "point"
                                                               : "spot"},
               {"color", ToJson(color / peak)},
               {"intensity", values.intensity * peak}};
  if (values.kind != kRemoraDirectionalLight && values.range_m > 0) json["range"] = values.range_m;
  if (values.kind == kRemoraSpotLight) {
    json["spot"] = Cone(values.inner_cone_rad, values.outer_cone_rad);
  }
  if (values.kind == kRemoraRectangleLight) json["spot"] = Cone(0, kRightAngle);
  if (const Json extras = Extras(values); !extras.empty()) json["extras"]["remora"] = extras;
  return json;
}

bool IsHidden(const RemoraSceneLight& light) {
  return light.visible == 0 && light.values.muted == 0;
}

Json NodeOf(const RemoraSceneLight& light, size_t index) {
  const glm::dquat turn = RotationOf(BasisOf(light.values));
  Json json = {{"name", light.name},
               {"translation", ToJson(ToGlm(light.values.position_m))},
               {"rotation", {turn.x, turn.y, turn.z, turn.w}}};
  json["extensions"]["KHR_lights_punctual"]["light"] = index;
  if (IsHidden(light)) json["extensions"]["KHR_node_visibility"]["visible"] = false;
  return json;
}

std::string GltfOf(std::span<const RemoraSceneLight> lights) {
  Json json = {{"asset", {{"generator", kGenerator}, {"version", "2.0"}}}, {"scene", 0}};
  json["extensionsUsed"].push_back("KHR_lights_punctual");
  if (std::ranges::any_of(lights, IsHidden))
    json["extensionsUsed"].push_back("KHR_node_visibility");
  for (size_t i = 0; i < lights.size(); ++i) {
    json["extensions"]["KHR_lights_punctual"]["lights"].push_back(LightOf(lights[i]));
    json["nodes"].push_back(NodeOf(lights[i], i));
    json["scenes"][0]["nodes"].push_back(i);
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

// A binary glTF of one chunk.
std::string GlbOf(std::string json) {
  json.append(-json.size() % 4, ' ');
  const auto word = [](size_t value) {
    std::string bytes;
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
    return bytes;
  };
  return absl::StrCat("glTF", word(2), word(20 + json.size()), word(json.size()), "JSON", json);
}

absl::Status CheckReplaceable(const std::filesystem::path& path, bool replace) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return absl::OkStatus();
  std::string head(kHeadBytes, ' ');
  std::ifstream(path, std::ios::binary).read(head.data(), kHeadBytes);
  if (!absl::StrContains(head, kGenerator)) {
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(), " is not an export of lights, so it is not replaced; pick another name"));
  }
  return replace ? absl::OkStatus()
                 : absl::AlreadyExistsError(absl::StrCat(path.string(), " is an earlier export"));
}

}  // namespace

absl::Status ExportLights(const RemoraScene& scene, const std::filesystem::path& path,
                          bool replace) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension != ".gltf" && extension != ".glb") {
    return absl::InvalidArgumentError(absl::StrCat(path.string(), " must end in .gltf or .glb"));
  }
  if (scene.light_count == 0) return absl::FailedPreconditionError("the scene has no lights");
  if (absl::Status status = CheckReplaceable(path, replace); !status.ok()) return status;
  const std::string json = GltfOf(LightsOf(scene));
  return WriteFileAtomically(path, extension == ".glb" ? GlbOf(json) : json);
}

}  // namespace remora::preview
